#pragma once

#include <vector>

#include "common/value.h"

namespace tunefarm {

// What each variant loses at one size. Over all sizes, regrets add up to about the share that is lost.
struct Regrets {
  const Sizes* sizes;
  std::vector<double> of_variant;  // `unserved` where it cannot run
  double unserved;                 // more than any other

  [[nodiscard]] bool allows(size_t variant) const { return of_variant[variant] < unserved; }
  // Of the first that can run.
  [[nodiscard]] double under(const std::vector<size_t>& ranking) const {
    for (const size_t variant : ranking) {
      if (allows(variant)) return of_variant[variant];
    }
    return unserved;
  }
};
using RegretRows = std::vector<const Regrets*>;

// A variant or a branch that gains less follows the noise, and is not worth its place.
constexpr double kMinGain = 0.005;

}  // namespace tunefarm
