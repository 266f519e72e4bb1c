#pragma once

#include <vector>

#include "common/value.h"

namespace tunefarm {

// The regret of each variant at one size: its weighted slowdown against the best time there. The regrets of
// the variants that run, summed over all sizes, approximate the fraction of time that is lost.
struct Regrets {
  const Sizes* sizes;
  std::vector<double> of_variant;  // `unserved` where it cannot run
  double unserved;                 // the penalty if nothing can run; above any other regret

  [[nodiscard]] bool allows(size_t variant) const { return of_variant[variant] < unserved; }
  // Returns the regret of the first variant in `ranking` that can run, or `unserved` if none can.
  [[nodiscard]] double under(const std::vector<size_t>& ranking) const {
    for (const size_t variant : ranking) {
      if (allows(variant)) return of_variant[variant];
    }
    return unserved;
  }
};
using RegretRows = std::vector<const Regrets*>;

// The minimum reduction in regret that justifies another variant or branch. A smaller gain only fits noise.
constexpr double kMinGain = 0.005;

}  // namespace tunefarm
