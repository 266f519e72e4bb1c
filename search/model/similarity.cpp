#include "search/model/similarity.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tunefarm {
namespace {

// Each cost is subtracted from the logarithm of the similarity when a parameter differs.
constexpr float kCostOfSwitch = 0.3F;  // any change on an axis that has two values or is not numeric
constexpr float kCostOfStep = 0.18F;   // any change on an axis of three or more numbers
constexpr float kCostOfRange = 0.75F;  // added in proportion to the distance, in full for the whole range
constexpr float kCostOfPowerOfTwo = 0.15F;  // added if only one of the two values is a power of two

}  // namespace

std::vector<float> positions_of(const Axis& axis) {
  std::vector<float> positions(axis.values.size());
  if (!std::ranges::all_of(axis.values, &Value::is_number)) return positions;
  const double minimum = std::ranges::min(axis.values, {}, &Value::number).number();
  const double maximum = std::ranges::max(axis.values, {}, &Value::number).number();
  // The scale is shifted if any number is not positive.
  const auto logarithm = [&](double number) {
    return minimum > 0 ? std::log(number / minimum) : std::log1p(number - minimum);
  };
  for (size_t i = 0; i < positions.size() && maximum > minimum; ++i)
    positions[i] = static_cast<float>(logarithm(axis.values[i].number()) / logarithm(maximum));
  return positions;
}

bool is_power_of_two(const Value& value) {
  return value.is_integer() && std::has_single_bit(static_cast<uint64_t>(value.integer()));
}

float Similarity::Dimension::between(size_t a, size_t b) const {
  if (a == b) return 1;
  const float distance = std::abs(traits[a].position - traits[b].position);
  const bool power_differs = traits[a].is_power_of_two != traits[b].is_power_of_two;
  return std::exp(-(cost_of_change + kCostOfRange * distance + (power_differs ? kCostOfPowerOfTwo : 0)));
}

Similarity::Similarity(const std::vector<Axis>& axes) {
  constexpr size_t kMaxTabled = 256;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Value::List& values = axes[axis].values;
    if (values.size() < 2) continue;
    const bool is_ordered = values.size() > 2 && std::ranges::all_of(values, &Value::is_number);
    Dimension dimension{
        axis, is_ordered ? kCostOfStep : kCostOfSwitch, std::vector<Trait>(values.size()), {}};

    if (is_ordered) {
      const std::vector<float> positions = positions_of(axes[axis]);
      for (size_t i = 0; i < values.size(); ++i)
        dimension.traits[i] = {positions[i], is_power_of_two(values[i])};
    }

    for (size_t pair = 0; values.size() <= kMaxTabled && pair < values.size() * values.size(); ++pair) {
      dimension.table.push_back(dimension.between(pair / values.size(), pair % values.size()));
    }
    dimensions_.push_back(std::move(dimension));
  }
}

void Similarity::compare(const Point& point, std::span<const Point> others, std::span<float> result) const {
  std::ranges::fill(result, 1.0F);
  for (const Dimension& dimension : dimensions_) {
    const size_t axis = dimension.axis;
    if (dimension.table.empty()) {
      for (size_t i = 0; i < others.size(); ++i) result[i] *= dimension.between(point[axis], others[i][axis]);
    } else {
      const float* row = &dimension.table[point[axis] * dimension.traits.size()];
      for (size_t i = 0; i < others.size(); ++i) result[i] *= row[others[i][axis]];
    }
  }
}

}  // namespace tunefarm
