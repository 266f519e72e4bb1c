#pragma once

#include "layout/verifier.h"
#include "worker/runner/task_handler.h"

namespace tunefarm::sim {

// Estimates and verifies the configurations of a layout problem. A simulated GPU delegates such problems to
// it; a simulated TPU or IPU does nothing else.
class LayoutDevice final : public Device {
 public:
  using Device::Device;

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override;

 private:
  std::string problem_hash_;
  std::optional<layout::Model> model_;
  layout::Verifier verifier_;
};

}  // namespace tunefarm::sim
