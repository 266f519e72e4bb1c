#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"

namespace tunefarm {

// A parameter and the values that it may take.
struct Axis {
  std::string name;
  Value::List values;

  [[nodiscard]] std::optional<uint16_t> index_of(const Value& value) const;
};

// A configuration as an index into each axis.
using Point = std::vector<uint16_t>;

struct PointHash {
  size_t operator()(const Point& point) const {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(point.data()), point.size() * sizeof(Point::value_type)});
  }
};

Config config_at(const std::vector<Axis>& axes, const Point& point);
// The configuration's point, or nothing where it has a value that its axis lacks. Other settings are ignored.
// An axis that it does not set takes its value from `others`; without them, it must have only one.
std::optional<Point> locate(const std::vector<Axis>& axes, const Config& config,
                            const Point* others = nullptr);

// Configurations that are given by a list, and not by a rule.
struct Table {
  std::vector<Axis> axes;
  std::vector<Point> points;
};

}  // namespace tunefarm
