#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/axis.h"
#include "common/expression/integer_program.h"

namespace tunefarm {

// A number of configurations: exact up to 2^64, and rounded beyond.
using Count = long double;

struct Constraint {
  Expression expression;
  std::string label;              // how messages name it
  bool tolerates_errors = false;  // holds where it cannot be evaluated
  // Where set, it holds for these configurations, whatever the expression.
  std::shared_ptr<const Table> table;
};

// A constraint, or a part of one, bound to a space's axes and constants, which must outlive it. Not
// thread-safe.
class Rule {
 public:
  // A rule that cannot be evaluated at a point is a mistake only if no other rule excludes the point: users
  // guard a division with another constraint.
  enum class Verdict : uint8_t { kHolds, kFails, kError };

  virtual ~Rule() = default;

  // The axes, with more than one value, that it depends on.
  [[nodiscard]] const std::vector<size_t>& axes() const { return axes_; }
  [[nodiscard]] Verdict judge(const Point& point) const;
  // Throws the InputError that kError stands for.
  [[nodiscard]] virtual bool holds(const Point& point) const = 0;
  // False only if it fails whatever values the axes that are not assigned yet may take.
  [[nodiscard]] virtual bool may_hold(const Point& /*point*/, const std::vector<bool>& /*assigned*/) const {
    return true;
  }
  // Whether may_hold() is worth asking.
  [[nodiscard]] virtual bool foresees() const { return false; }

 protected:
  std::vector<size_t> axes_;
};

// The constraint in the smallest parts that can be checked alone, so that each is checked as early as it can
// be.
std::vector<std::unique_ptr<Rule>> rules_of(const Constraint& constraint, const std::vector<Axis>& axes,
                                            const Scope& constants);

}  // namespace tunefarm
