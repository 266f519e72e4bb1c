// A runner that compiles for a GPU without one: ahead of a device, or for `check`.
#include <fmt/core.h>
#include <sys/resource.h>

#include "backends/cuda/compiler.h"
#include "backends/cuda/fit.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "worker/measure/kernel_device.h"

namespace tunefarm {
namespace {

class CompileOnly final : public Device {
 public:
  CompileOnly(const DeviceSpec& spec, const cuda::Target& target)
      : Device({spec.id}), capability_(target.capability), compiler_(target, spec.cubin_folder()) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    const Plan plan = plan_to_compile(*problem, task);
    phases.enter(Phase::WAITING);
    const DeviceLock::Hold hold = DeviceLock().acquire(DeviceLock::Use::kCompile);
    phases.enter(Phase::COMPILING);
    Outcome outcome;
    try {
      const auto cubin = compiler_.compile(cuda::unit_of(plan));
      outcome.compile_ms = cubin->compile_ms;
      outcome.resources = cuda::check_fit(plan, *cubin, from_wire(task.device()).limits, capability_);
    } catch (const VariantFailure& error) {
      outcome = error.outcome();
    }
    wire::Answer answer;
    *answer.add_outcomes() = to_wire(outcome);
    return answer;
  }

 private:
  int capability_;
  cuda::Compiler compiler_;
};

}  // namespace

std::string compiler_id(const cuda::Target& target) {
  return fmt::format("{}{}:{}", kCompilerPrefix, target.capability, target.release);
}

std::unique_ptr<Device> open_compiler(const DeviceSpec& spec) {
  constexpr int kAfterTheDevice = 10;  // whose runner must never wait for a core
  setpriority(PRIO_PROCESS, 0, kAfterTheDevice);
  const std::vector<std::string_view> parts = split(spec.id, ':');
  return std::make_unique<CompileOnly>(spec, cuda::Target{parse_number<int>(parts.at(1)).value_or(0),
                                                          parse_number<int>(parts.at(2)).value_or(0)});
}

}  // namespace tunefarm
