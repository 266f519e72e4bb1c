#pragma once

#include <vector>

#include "search/rules.h"

namespace tunefarm {

// One step of assigning axes in some order: the axis, and the rules that can be checked once it has a value.
struct Level {
  size_t axis = 0;
  size_t value_count = 0;
  std::vector<const Rule*> rules;
  // Rules of later levels that depend on this axis, and that lookahead may already show to fail.
  std::vector<const Rule*> foreseen;
  // For each axis, whether this level or an earlier one assigns it.
  std::vector<bool> assigned;
  // The axes of earlier levels that the rules of this level, or of a later one, still depend on.
  std::vector<size_t> frontier;

  // Returns kFails if a rule fails or a foreseen rule cannot hold any more. Otherwise returns kError if a
  // rule cannot be evaluated, and kHolds if all hold.
  [[nodiscard]] Rule::Verdict judge(const Point& point) const;
};

using Levels = std::vector<Level>;

// Makes a level for each axis in `order`, and puts each rule at the earliest level that can check it. `order`
// must include every axis of the rules.
Levels arrange(const std::vector<size_t>& order, const std::vector<Axis>& axes,
               const std::vector<const Rule*>& rules);

// Visits the valid assignments of some levels in order, by backtracking, in constant memory.
class Walker {
 public:
  enum class Step : uint8_t { kFound, kEnd, kGaveUp };

  // The levels before `fixed` keep the values that they have in the point. `levels` must outlive the walker.
  explicit Walker(const Levels& levels, size_t fixed = 0) : levels_(&levels), fixed_(fixed) {}

  // Moves `point` to the next valid assignment. It decrements `checks` for each value tried, and returns
  // kGaveUp if they run out. After kEnd it starts again. Throws InputError for an assignment that only an
  // evaluation error keeps from being valid.
  Step advance(Point& point, size_t& checks);

 private:
  const Levels* levels_;
  size_t fixed_;
  bool started_ = false;
};

}  // namespace tunefarm
