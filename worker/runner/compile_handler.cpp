#include "worker/runner/compile_handler.h"

#include <sys/resource.h>

#include "backends/registry.h"
#include "common/invariant.h"
#include "common/wire/convert.h"
#include "worker/runner/measure/kernel_device.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {
namespace {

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
    wire::Answer answer;
    *answer.add_outcomes() = to_wire(outcome);
    return answer;
  }

 private:
  std::unique_ptr<Compiler> compiler_;
};

}  // namespace

std::unique_ptr<TaskHandler> open_compile_handler(const DeviceSpec& spec) {
  // A compiler runs at a lower priority, so that a device's runner never waits for a core.
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, 0, kNiceness);
  return std::make_unique<CompileHandler>(
      backend_called(spec.id.backend).open_compiler(spec.compile_target.value(), supervisors_binary_cache()));
}

}  // namespace tunefarm
