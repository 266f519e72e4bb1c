#include "worker/runner/compile_handler.h"

#include <sys/resource.h>

#include "backends/registry.h"
#include "common/invariant.h"
#include "common/wire/convert.h"
#include "worker/runner/devices/recorded_compiler.h"
#include "worker/runner/devices/tensors/compiler.h"
#include "worker/runner/measure/kernel_device.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {
namespace {

wire::Answer answer_of_compile(const Outcome& outcome) {
  wire::Answer answer;
  *answer.add_outcomes() = to_wire(outcome);
  return answer;
}

class CompileHandler final : public TaskHandler {
 public:
  explicit CompileHandler(std::unique_ptr<Compiler> compiler) : compiler_(std::move(compiler)) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    ensure(task.kind() == wire::Task::COMPILE, "a compiler is only asked to compile");
    const Plan plan = plan_to_compile(*problem, task);
    const DeviceHold hold(DeviceUse::kCompile, phases, Phase::COMPILING);

    Outcome outcome;
    try {
      const Accelerator::Compiled compiled = compiler_->compile(plan, from_wire(task.device()).limits);
      outcome.compile_ms = compiled.milliseconds.value_or(0);
      outcome.resources = compiled.resources;
    } catch (const VariantFailure& error) {
      outcome = error.outcome();
    }
    return answer_of_compile(outcome);
  }

 private:
  std::unique_ptr<Compiler> compiler_;
};

// Compiles ahead of a replay device.
class ReplayCompileHandler final : public TaskHandler {
 public:
  explicit ReplayCompileHandler(const DeviceSpec& spec)
      : compiler_(spec.compile_target.value(), spec.replay.delay) {}

  // Its problem may be a folder of recordings, which takes long to load.
  [[nodiscard]] bool needs_problem() const override { return false; }

  wire::Answer perform(const std::shared_ptr<const Problem>& /*problem*/, const wire::Task& task,
                       PhaseReporter& phases) override {
    ensure(task.kind() == wire::Task::COMPILE, "a compiler is only asked to compile");
    return answer_of_compile(compiler_.compile(config_from(task.configs().at(0)), phases));
  }

 private:
  RecordedCompiler compiler_;
};

}  // namespace

std::unique_ptr<TaskHandler> open_compile_handler(const DeviceSpec& spec) {
  // A compiler runs at a lower priority, so that a device's runner never waits for a core.
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, 0, kNiceness);
  if (spec.id.backend == kReplayBackend) return std::make_unique<ReplayCompileHandler>(spec);
  if (spec.id.backend == kCommandBackend) return tensors::open_compiler(spec.compile_target);
  return std::make_unique<CompileHandler>(
      backend_called(spec.id.backend).open_compiler(spec.compile_target.value(), supervisors_binary_cache()));
}

}  // namespace tunefarm
