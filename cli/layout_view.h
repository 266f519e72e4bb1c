#pragma once

#include "layout/model.h"
#include "views/json.h"

namespace tunefarm::cli {

// Compares the estimated cost of an HLO module in its original layouts and in those of a configuration.
class LayoutView {
 public:
  // Throws if the configuration does not belong to the problem on this device.
  LayoutView(const Problem& problem, const Descriptor& device, const Config& config);

  // Returns the module's HLO text, rewritten with the configuration's layouts.
  [[nodiscard]] std::string module() const { return model_.rewritten(point_); }
  [[nodiscard]] std::string tables() const;
  // Returns an object with the members before, after, operations, warnings and hlo.
  [[nodiscard]] Json json() const;

 private:
  layout::Model model_;
  Point point_;
  layout::Estimate before_;
  layout::Estimate after_;
  std::string crowding_;  // a warning, if parameters and constants alone exceed the device's memory
};

}  // namespace tunefarm::cli
