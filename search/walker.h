#pragma once

#include <vector>

#include "search/rules.h"

namespace tunefarm {

// One step of assigning axes in some order: the axis, and the rules that can be checked once it has a value.
struct Level {
  size_t axis = 0;
  size_t value_count = 0;
  std::vector<const Rule*> rules;
  // Later rules that look at this axis, and may already be bound to fail; and the axes assigned so far.
  std::vector<const Rule*> foreseen;
  std::vector<bool> assigned;
  // The earlier axes that this level's rules, or a later one's, still look at.
  std::vector<size_t> frontier;

  [[nodiscard]] Rule::Verdict judge(const Point& point) const;
};

using Levels = std::vector<Level>;

// Puts each rule at the earliest level that can check it. `order` holds every axis of the rules.
Levels arrange(const std::vector<size_t>& order, const std::vector<Axis>& axes,
               const std::vector<const Rule*>& rules);

// Visits the valid assignments of some levels in order, by backtracking, in constant memory.
class Walker {
 public:
  enum class Step : uint8_t { kFound, kEnd, kGaveUp };

  // The levels before `fixed` keep the values that they have in the point.
  explicit Walker(const Levels& levels, size_t fixed = 0) : levels_(&levels), fixed_(fixed) {}

  // Moves the point to the next valid assignment, paying one of `checks` for each value tried. After kEnd it
  // starts again. Throws InputError for an assignment that only an error keeps from being valid.
  Step advance(Point& point, size_t& checks);

 private:
  const Levels* levels_;
  size_t fixed_;
  bool started_ = false;
};

}  // namespace tunefarm
