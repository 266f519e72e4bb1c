#pragma once

#include <span>
#include <vector>

#include "common/axis.h"

namespace tunefarm {

// How alike two configurations should be expected to perform: 1 for the same one, and less with each
// parameter that differs. It is a product of positive definite kernels, one for each parameter.
class Similarity {
 public:
  explicit Similarity(const std::vector<Axis>& axes);

  // Sets result[i] to the similarity of `point` and others[i].
  void compare(const Point& point, std::span<const Point> others, std::span<float> result) const;

 private:
  struct Trait {
    float position;  // from 0 to 1, by the logarithm of a number; 0 for all text
    bool is_power_of_two;
  };
  struct Dimension {
    size_t axis;
    float cost_of_change;
    std::vector<Trait> traits;
    std::vector<float> table;  // of all pairs of values, where they are few

    [[nodiscard]] float between(size_t a, size_t b) const;
  };

  std::vector<Dimension> dimensions_;
};

}  // namespace tunefarm
