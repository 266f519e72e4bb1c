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

// A condition that every valid configuration must meet.
struct Constraint {
  Expression expression;
  std::string label;              // how messages name it
  bool tolerates_errors = false;  // if true, it holds where it cannot be evaluated
  // If set, the constraint holds for exactly these configurations, and the expression is ignored.
  std::shared_ptr<const Table> table;
};

// A constraint, or a part of one, bound to a space's axes and constants, which must outlive it. Not
// thread-safe.
class Rule {
 public:
  // kError means that the rule cannot be evaluated at a point. That is a mistake only if no other rule
  // excludes the point, because users guard a division with another constraint.
  enum class Verdict : uint8_t { kHolds, kFails, kError };

  virtual ~Rule() = default;

  // Returns the axes that the rule depends on, except those with a single value.
  [[nodiscard]] const std::vector<size_t>& axes() const { return axes_; }
  // Evaluates the rule like holds(), but returns kError instead of throwing.
  [[nodiscard]] Verdict judge(const Point& point) const;
  // Returns whether the rule holds at `point`. Throws InputError if it cannot be evaluated there.
  [[nodiscard]] virtual bool holds(const Point& point) const = 0;
  // Looks ahead from a partial assignment. Returns false only if the rule fails for all values of the axes
  // that are not `assigned`. Call it only if foresees().
  [[nodiscard]] virtual bool may_hold(const Point& /*point*/, const std::vector<bool>& /*assigned*/) const {
    return true;
  }
  // Returns whether may_hold() is available and likely to prune anything.
  [[nodiscard]] virtual bool foresees() const { return false; }

 protected:
  std::vector<size_t> axes_;
};

// Splits a constraint into the smallest rules that can be checked alone, so that each can be checked as early
// as possible. `axes` and `constants` must outlive the rules.
std::vector<std::unique_ptr<Rule>> rules_of(const Constraint& constraint, const std::vector<Axis>& axes,
                                            const Scope& constants);

}  // namespace tunefarm
