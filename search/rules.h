#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/expression/expression.h"

namespace tunefarm {

// A parameter and the values that it may take.
struct Axis {
  std::string name;
  Value::List values;
};

// A configuration as an index into each axis.
using Point = std::vector<uint16_t>;

struct PointHash {
  size_t operator()(const Point& point) const {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(point.data()), point.size() * sizeof(Point::value_type)});
  }
};

// A number of configurations: exact up to 2^64, and rounded beyond.
using Count = long double;

struct Constraint {
  Expression expression;
  std::string label;              // how messages name it
  bool tolerates_errors = false;  // holds where it cannot be evaluated
};

// A constraint with its names bound to axes and constants. It points into `axes`, which must outlive it.
class Rule {
 public:
  // A rule that cannot be evaluated at a point is a mistake only if no other rule excludes the point: users
  // guard a division with another constraint.
  enum class Verdict : uint8_t { kHolds, kFails, kError };

  Rule(const Constraint& constraint, const std::vector<Axis>& axes, const Scope& constants);

  // The axes, with more than one value, that it depends on.
  [[nodiscard]] const std::vector<size_t>& axes() const { return axes_; }
  [[nodiscard]] Verdict judge(const Point& point) const;
  // Throws the InputError that kError stands for.
  [[nodiscard]] bool holds(const Point& point) const;

 private:
  struct Operand {
    const Axis* axis = nullptr;  // null for a constant
    size_t position = 0;         // of the axis
    Value constant;
  };

  Expression expression_;
  bool tolerates_errors_;
  std::vector<Operand> operands_;
  std::vector<size_t> axes_;
};

}  // namespace tunefarm
