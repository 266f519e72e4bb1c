#pragma once

#include <span>
#include <vector>

#include "common/axis.h"

namespace tunefarm {

// Returns the place of each value between the axis's least and greatest, from 0 to 1 on a logarithmic scale.
// All are 0 unless the values are numbers.
std::vector<float> positions_of(const Axis& axis);
bool is_power_of_two(const Value& value);

// The covariance function of the Gaussian processes: how alike two configurations are expected to perform. It
// is 1 for identical ones, and falls with each parameter that differs. It is a product of positive definite
// kernels, one for each parameter.
class Similarity {
 public:
  explicit Similarity(const std::vector<Axis>& axes);

  // Sets result[i] to the similarity of `point` and others[i].
  void compare(const Point& point, std::span<const Point> others, std::span<float> result) const;

 private:
  // The features of one value of an axis.
  struct Trait {
    float position;  // from 0 to 1 on a logarithmic scale; 0 on an unordered axis
    bool is_power_of_two;
  };
  // The kernel of one axis that has several values.
  struct Dimension {
    size_t axis;
    float cost_of_change;
    std::vector<Trait> traits;
    std::vector<float> table;  // between() for all pairs of values; empty if there are too many

    [[nodiscard]] float between(size_t a, size_t b) const;
  };

  std::vector<Dimension> dimensions_;
};

}  // namespace tunefarm
