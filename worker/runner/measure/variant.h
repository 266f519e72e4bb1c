#pragma once

#include <memory>
#include <vector>

#include "worker/runner/measure/workload.h"

namespace tunefarm {

// One configuration, compiled and bound to a workload's buffers and to scratch buffers of its own. Its caller
// holds the device's lock. Every method may throw VariantFailure.
class Variant {
 public:
  Variant(Accelerator& accelerator, std::shared_ptr<Workload> workload, Plan plan);
  // The workload must outlive this variant.
  Variant(Accelerator& accelerator, Workload& workload, Plan plan)
      : Variant(accelerator, std::shared_ptr<Workload>(std::shared_ptr<void>(), &workload), std::move(plan)) {
  }
  Variant(const Variant&) = delete;
  Variant& operator=(const Variant&) = delete;

  Executable& executable() { return *executable_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::shared_ptr<const Workload> workload() const { return workload_; }
  // Makes later runs use another workload in the same device memory, as an application refills its buffers.
  void use(std::shared_ptr<Workload> workload);
  // Returns the milliseconds of its latest run.
  [[nodiscard]] double latest_ms() const { return latest_ms_; }
  // Returns how much longer the launches of its latest checked run took than their kernels did.
  [[nodiscard]] double delay_ms() const { return delay_ms_; }
  [[nodiscard]] size_t scratch_bytes() const;

  // Restores inputs and guards, and poisons outputs and scratch.
  void reset();
  // Restores guards and read-only inputs, which is all that run_timed() needs to leave a result that can be
  // verified.
  void reset_untouched_parts();
  // Throws VariantFailure if a guard zone of a scratch buffer has changed.
  void check_scratch();
  // Checks the scratch buffers' guards and the workload's buffers, and shows those to the problem's
  // callbacks.
  void verify();
  // Resets, runs each launch under its own time limit, and verifies. The first run of a variant must be this.
  // Returns the launches' milliseconds.
  double run_checked(PhaseReporter& phases);
  // Does the same directly after a checked run, which has shown that guards and read-only inputs need no
  // writing. With `keep_scratch`, scratch that has no fill stays as that run left it, as it would in an
  // application.
  void run_checked_again(PhaseReporter& phases, bool keep_scratch = false);
  // Restores all that launches write, so that none can skip its work, and returns their milliseconds.
  // With Inputs::kFresh, each run also gets inputs that it has never seen.
  double run_timed(PhaseReporter& phases, Inputs inputs = Inputs::kUsual);
  // Measures the plan's metrics.
  Metrics measure_metrics(PhaseReporter& phases);

 private:
  double launch_and_verify(PhaseReporter& phases);

  std::shared_ptr<Workload> workload_;
  Plan plan_;
  std::vector<std::unique_ptr<GuardedBuffer>> scratch_;
  std::vector<GuardedBuffer*> buffers_;
  std::unique_ptr<Executable> executable_;
  double latest_ms_ = 0;
  double delay_ms_ = 0;
};

}  // namespace tunefarm
