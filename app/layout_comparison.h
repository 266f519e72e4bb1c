#pragma once

#include <optional>
#include <string>

#include "search/graph/baseline.h"

namespace tunefarm::app {

// Returns a module's HLO text with the layouts of a configuration. Throws if the configuration does not
// belong to the problem on this device.
std::string module_with_layouts(const Problem& problem, const Descriptor& device, const Config& config);

// Compares the estimated cost of an HLO module as XLA compiles it, and in the layouts of a configuration.
class LayoutComparison {
 public:
  // Throws if the configuration does not belong to the problem on this device.
  LayoutComparison(const Problem& problem, const Descriptor& device, const Config& config);

  // Returns the module's HLO text, rewritten with the configuration's layouts.
  [[nodiscard]] std::string module() const { return model_.rewritten(point_); }
  [[nodiscard]] const hlo::Graph& graph() const { return model_.graph(); }
  [[nodiscard]] const Baseline& baseline() const { return baseline_; }
  [[nodiscard]] const layout::Estimate& before() const { return baseline_.estimate(); }
  [[nodiscard]] const layout::Estimate& after() const { return after_; }
  // Returns a warning if the parameters and constants alone exceed the device's memory.
  [[nodiscard]] const std::optional<std::string>& memory_warning() const { return memory_warning_; }

 private:
  layout::Model model_;
  Point point_;
  Baseline baseline_;
  layout::Estimate after_;
  std::optional<std::string> memory_warning_;
};

}  // namespace tunefarm::app
