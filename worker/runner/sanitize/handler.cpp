#include "worker/runner/sanitize/handler.h"

#include "backends/registry.h"
#include "backends/sanitizing.h"
#include "common/invariant.h"
#include "common/wire/convert.h"
#include "worker/runner/sanitize/oclgrind.h"
#include "worker/runner/sanitize/watched_run.h"

namespace tunefarm {
namespace {

class SanitizeHandler final : public TaskHandler {
 public:
  explicit SanitizeHandler(DeviceSpec spec) : spec_(std::move(spec)) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    ensure(task.kind() == wire::Task::SANITIZE, "a sanitizer is only asked to sanitize");
    wire::Answer answer;
    *answer.add_outcomes() = to_wire(sanitize(*problem, task, phases));
    return answer;
  }

 private:
  Outcome sanitize(const Problem& problem, const wire::Task& task, PhaseReporter& phases) const {
    if (problem.kernel() == nullptr || spec_.id.backend == kReplayBackend)
      return unsanitized("only kernels that the farm launches itself can be sanitized");
    if (problem.allowed_hazards.size() == hazard_names().size())
      return unsanitized("the problem allows every kind of finding");

    const Suspect suspect(problem, task);
    if (backend_has(problem.backend(), Capability::kSimulation)) return run_oclgrind(suspect, phases);
    const std::unique_ptr<DeviceSanitizer> sanitizer = backend_called(problem.backend()).make_sanitizer();
    if (!sanitizer) return unsanitized("there is no sanitizer for the back end " + problem.backend());
    WatchedRun variant(suspect, spec_, phases);
    return sanitizer->sanitize(variant);
  }

  DeviceSpec spec_;
};

}  // namespace

std::unique_ptr<TaskHandler> open_sanitize_handler(const DeviceSpec& spec) {
  return std::make_unique<SanitizeHandler>(spec);
}

}  // namespace tunefarm
