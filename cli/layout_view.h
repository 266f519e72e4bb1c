#pragma once

#include "layout/model.h"
#include "views/json.h"

namespace tunefarm::cli {

// A module as it came, beside a configuration of it.
class LayoutView {
 public:
  // Throws where the configuration is not one of the problem on this device.
  LayoutView(const Problem& problem, const Descriptor& device, const Config& config);

  [[nodiscard]] std::string module() const { return model_.rewritten(point_); }
  [[nodiscard]] std::string tables() const;
  // before, after, operations, warnings and hlo.
  [[nodiscard]] Json json() const;

 private:
  layout::Model model_;
  Point point_;
  layout::Estimate before_;
  layout::Estimate after_;
  std::string crowding_;  // where the parameters alone overfill the memory
};

}  // namespace tunefarm::cli
