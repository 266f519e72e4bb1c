#include "common/axis.h"

#include <algorithm>

namespace tunefarm {

std::optional<uint16_t> Axis::index_of(const Value& value) const {
  const auto found = std::ranges::find(values, value);
  return found != values.end() ? std::optional(static_cast<uint16_t>(found - values.begin())) : std::nullopt;
}

Config config_at(const std::vector<Axis>& axes, const Point& point) {
  Config config;
  config.reserve(axes.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    config.emplace_back(axes[axis].name, axes[axis].values[point[axis]]);
  }
  return config;
}

std::optional<Point> locate(const std::vector<Axis>& axes, const Config& config, const Point* others) {
  Point point = others != nullptr ? *others : Point(axes.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const bool is_in_place = axis < config.size() && config[axis].first == axes[axis].name;
    const auto setting = is_in_place ? config.begin() + static_cast<ptrdiff_t>(axis)
                                     : std::ranges::find(config, axes[axis].name, &Config::value_type::first);
    if (setting == config.end()) {
      if (others == nullptr && axes[axis].values.size() > 1) return std::nullopt;
      continue;
    }
    const std::optional<uint16_t> index = axes[axis].index_of(setting->second);
    if (!index) return std::nullopt;
    point[axis] = *index;
  }
  return point;
}

}  // namespace tunefarm
