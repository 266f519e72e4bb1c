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

// Returns the configuration that a point stands for.
Config config_at(const std::vector<Axis>& axes, const Point& point);
// Returns the configuration's point, or nothing if it has a value that its axis lacks. Settings without an
// axis are ignored. An axis that it does not set takes its value from `others`; if `others` is null, that
// axis must have only one value.
std::optional<Point> locate(const std::vector<Axis>& axes, const Config& config,
                            const Point* others = nullptr);

// A set of configurations that is listed explicitly, rather than defined by constraints.
struct Table {
  std::vector<Axis> axes;
  std::vector<Point> points;
};

}  // namespace tunefarm
