#pragma once

#include "search/graph/graph_search.h"

namespace tunefarm {

// A module as XLA compiles it, which is what a gain is counted against. A compiled module has XLA's layouts.
// In a traced one only the entry's layouts mean anything, so XLA is credited with the best inner ones.
class Baseline {
 public:
  explicit Baseline(const layout::Model& model);

  [[nodiscard]] const layout::Estimate& estimate() const { return estimate_; }
  // Returns the best layouts that leave the entry's as they are.
  [[nodiscard]] const Optimum& with_entry_kept() const { return with_entry_kept_; }
  // Returns the time that other inner layouts than XLA's would save. It is 0 for a traced module.
  [[nodiscard]] double compilers_saving() const;
  // Returns the time that a caller gets from the entry's layouts of `tuned`, as the rest is up to XLA.
  [[nodiscard]] double seconds_with_entry_of(const layout::Estimate& tuned) const;
  // Returns the speed-up that this time is, or nothing if the baseline does not fit the device.
  [[nodiscard]] std::optional<double> speedup_with_entry_of(const layout::Estimate& tuned) const;

 private:
  Optimum with_entry_kept_;
  layout::Estimate estimate_;
};

}  // namespace tunefarm
