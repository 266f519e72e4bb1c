#include "search/walker.h"

#include <algorithm>

namespace tunefarm {

Rule::Verdict Level::judge(const Point& point) const {
  Rule::Verdict all = Rule::Verdict::kHolds;
  for (const Rule* rule : rules) {
    const Rule::Verdict verdict = rule->judge(point);
    if (verdict == Rule::Verdict::kFails) return verdict;
    if (verdict == Rule::Verdict::kError) all = verdict;
  }
  const auto may_hold = [&](const Rule* rule) { return rule->may_hold(point, assigned); };
  return std::ranges::all_of(foreseen, may_hold) ? all : Rule::Verdict::kFails;
}

Levels arrange(const std::vector<size_t>& order, const std::vector<Axis>& axes,
               const std::vector<const Rule*>& rules) {
  Levels levels;
  std::vector<size_t> depth_of(axes.size());
  std::vector<bool> assigned(axes.size());
  for (const size_t axis : order) {
    depth_of[axis] = levels.size();
    assigned[axis] = true;
    levels.push_back({.axis = axis, .value_count = axes[axis].values.size(), .assigned = assigned});
  }

  // Put each rule at the level of its last axis, and let the levels of its other axes look ahead to it.
  std::vector<size_t> last_use = depth_of;
  for (const Rule* rule : rules) {
    size_t depth = 0;
    for (const size_t axis : rule->axes()) depth = std::max(depth, depth_of[axis]);
    levels[depth].rules.push_back(rule);
    for (const size_t axis : rule->axes()) {
      last_use[axis] = std::max(last_use[axis], depth);
      if (depth_of[axis] < depth && rule->foresees()) levels[depth_of[axis]].foreseen.push_back(rule);
    }
  }

  // An axis is in the frontier from the level after its own to the last level that uses it.
  for (const size_t axis : order) {
    for (size_t depth = depth_of[axis] + 1; depth <= last_use[axis]; ++depth) {
      levels[depth].frontier.push_back(axis);
    }
  }
  return levels;
}

Walker::Step Walker::advance(Point& point, size_t& checks) {
  const Levels& levels = *levels_;
  size_t depth = started_ ? levels.size() : fixed_;  // the levels before it have a value that no rule fails
  bool backing_up = started_;
  started_ = true;

  while (backing_up || depth < levels.size()) {
    if (backing_up && depth == fixed_) {
      started_ = false;
      return Step::kEnd;
    }
    const Level& level = levels[backing_up ? --depth : depth];
    size_t value = backing_up ? point[level.axis] + size_t{1} : 0;
    for (; value < level.value_count; ++value) {
      if (checks == 0) return Step::kGaveUp;
      --checks;
      point[level.axis] = static_cast<uint16_t>(value);
      if (level.judge(point) != Rule::Verdict::kFails) break;
    }
    backing_up = value == level.value_count;
    if (!backing_up) ++depth;
  }

  // No rule excludes this assignment, so let any rule that cannot be evaluated throw its error.
  for (const Level& level : levels) {
    for (const Rule* rule : level.rules) static_cast<void>(rule->holds(point));
  }
  return Step::kFound;
}

}  // namespace tunefarm
