#pragma once

#include "layout/verifier.h"
#include "worker/device.h"

namespace tunefarm::sim {

// A simulated device's part in a layout problem; of a TPU or an IPU, all of it.
class LayoutDevice final : public Device {
 public:
  using Device::Device;

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override;

 private:
  Outcome outcome_of(const Problem& problem, const Config& config, bool is_finalist);

  std::string problem_hash_;
  std::optional<layout::Model> model_;
  layout::Verifier verifier_;
};

}  // namespace tunefarm::sim
