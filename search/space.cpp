#include "search/space.h"

#include <algorithm>
#include <numeric>

#include "layout/model.h"

namespace tunefarm {

Space::Space(std::vector<Axis> axes, std::vector<Constraint> constraints, Scope constants, size_t effort)
    : axes_(std::move(axes)),
      constraints_(std::move(constraints)),
      constants_(std::move(constants)),
      effort_(effort) {
  for (const Constraint& constraint : constraints_) {
    std::ranges::move(rules_of(constraint, axes_, constants_), std::back_inserter(rules_));
  }
  for (const auto& rule : rules_) {
    if (rule->axes().empty()) constants_hold_ = constants_hold_ && rule->holds(Point(axes_.size()));
  }
  form_groups();
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    if (axes_[axis].values.size() > 1) free_axes_.push_back(axis);
  }
}

Space::Space(std::shared_ptr<const layout::Model> model)
    : model_(std::move(model)), axes_(model_->axes()), free_axes_(axes_.size()) {
  std::iota(free_axes_.begin(), free_axes_.end(), size_t{0});
}

// Partitions the axes into groups, such that the axes of each rule lie in one group.
void Space::form_groups() {
  std::vector<size_t> leader(axes_.size());  // for each axis, the first axis of its group
  std::iota(leader.begin(), leader.end(), size_t{0});
  for (const auto& rule : rules_) {
    for (const size_t axis : rule->axes()) {
      const auto [kept, merged] = std::minmax({leader[axis], leader[rule->axes()[0]]});
      std::ranges::replace(leader, merged, kept);
    }
  }

  // Make a group for each leader, with its axes and their rules.
  group_of_.resize(axes_.size());
  for (size_t first = 0; first < axes_.size(); ++first) {
    if (leader[first] != first) continue;
    std::vector<size_t> members;
    for (size_t axis = first; axis < axes_.size(); ++axis) {
      if (leader[axis] != first) continue;
      members.push_back(axis);
      group_of_[axis] = groups_.size();
    }
    std::vector<const Rule*> rules;
    for (const auto& rule : rules_) {
      if (!rule->axes().empty() && leader[rule->axes()[0]] == first) rules.push_back(rule.get());
    }
    groups_.emplace_back(members, axes_, rules, effort_);
  }
}

Count Space::cartesian() const {
  Count product = 1;
  for (const Axis& axis : axes_) product *= static_cast<Count>(axis.values.size());
  return product;
}

Count Space::count() const {
  if (model_) return cartesian();
  Count product = constants_hold_ ? 1 : 0;
  for (const Group& group : groups_) product *= product > 0 ? group.count() : 0;
  return product;
}

std::optional<Count> Space::quick_count() const {
  if (model_) return cartesian();
  Count product = constants_hold_ ? 1 : 0;
  for (const Group& group : groups_) {
    const std::optional<Count> count = group.quick_count();
    if (!count) return std::nullopt;
    product *= *count;
  }
  return product;
}

bool Space::is_exact() const { return !constants_hold_ || std::ranges::all_of(groups_, &Group::is_exact); }

Space Space::under_only(size_t constraint) const {
  Constraint lenient = constraints_[constraint];
  lenient.tolerates_errors = true;
  return {axes_, {lenient}, constants_, effort_};
}

bool Space::contains(const Point& point) const {
  return constants_hold_ &&
         std::ranges::all_of(groups_, [&](const Group& group) { return group.accepts(point); });
}

std::optional<Point> Space::first() const {
  Point point(axes_.size());
  const bool found =
      constants_hold_ && std::ranges::all_of(groups_, [&](const Group& g) { return g.first(point); });
  return found ? std::optional(point) : std::nullopt;
}

std::optional<Point> Space::sample(Random& random) const {
  std::vector<Point> drawn = samples(random, 1);
  return drawn.empty() ? std::nullopt : std::optional(std::move(drawn[0]));
}

std::vector<Point> Space::samples(Random& random, size_t maximum) const {
  constexpr size_t kMaxChecks = 1'000'000;
  std::vector<Point> drawn;
  Point point(axes_.size());
  size_t checks = 0;
  const auto draw = [&](const Group& group) { return group.sample(random, point, checks); };
  while (drawn.size() < maximum && checks < kMaxChecks && constants_hold_ &&
         std::ranges::all_of(groups_, draw)) {
    for (size_t axis = 0; model_ && axis < point.size(); ++axis, ++checks)
      point[axis] = static_cast<uint16_t>(random.below(axes_[axis].values.size()));
    drawn.push_back(point);
  }
  return drawn;
}

std::optional<Point> Space::neighbour(const Point& point, Random& random) const {
  if (free_axes_.empty()) return std::nullopt;
  const size_t axis = free_axes_[random.below(free_axes_.size())];
  const size_t count = axes_[axis].values.size();
  size_t value = (point[axis] + 1 + random.below(count - 1)) % count;
  if (random.below(2) == 0) {
    value = point[axis] == 0 || (point[axis] + size_t{1} < count && random.below(2) == 0) ? point[axis] + 1
                                                                                          : point[axis] - 1;
  }
  Point changed = point;
  changed[axis] = static_cast<uint16_t>(value);
  return repair(std::move(changed), axis, random);
}

bool Space::allows_change(const Point& point, size_t axis) const {
  return model_ || groups_[group_of_[axis]].accepts(point);
}

std::optional<Point> Space::repair(Point point, size_t axis, Random& random) const {
  if (allows_change(point, axis)) return point;

  // Try the group's other axes in random order, at increasing distances from their present values.
  constexpr int kFarthestStep = 16;
  std::vector<size_t> others;
  for (const Level& level : groups_[group_of_[axis]].levels()) {
    if (level.axis != axis) others.push_back(level.axis);
  }
  random.shuffle(others);
  for (int distance = 1; distance <= kFarthestStep; ++distance) {
    for (const size_t other : others) {
      const uint16_t original = point[other];
      for (const int value : {original - distance, original + distance}) {
        if (value < 0 || value >= std::ssize(axes_[other].values)) continue;
        point[other] = static_cast<uint16_t>(value);
        if (allows_change(point, axis)) return point;
      }
      point[other] = original;
    }
  }
  return std::nullopt;
}

std::optional<Point> Space::point_of(const Config& config) const {
  return config.size() == axes_.size() ? locate(axes_, config) : std::nullopt;
}

Space::Cursor::Cursor(const Space& space)
    : space_(space), point_(space.axes_.size()), ended_(!space.constants_hold_) {
  for (const Group& group : space.groups_) walkers_.emplace_back(group.levels());
}

bool Space::Cursor::advance(size_t group) {
  constexpr size_t kChecksBetweenPoints = 100'000'000;
  size_t checks = kChecksBetweenPoints;
  const Walker::Step step = walkers_[group].advance(point_, checks);
  if (step == Walker::Step::kGaveUp) {
    throw InputError(
        space_.constraints_.front().expression.place(),
        "the valid configurations lie too far apart to be walked in order; use another strategy");
  }
  return step == Walker::Step::kFound;
}

std::optional<Point> Space::Cursor::next() {
  // Count like an odometer, in which the last group (or a layout model's last axis) turns fastest.
  size_t kept = 0;  // the number of leading groups whose assignment is settled
  if (started_ && !ended_ && space_.model_) {
    size_t axis = point_.size();
    while (axis > 0 && ++point_[axis - 1] == space_.axes_[axis - 1].values.size()) point_[--axis] = 0;
    ended_ = axis == 0;
  } else if (started_ && !ended_) {
    for (kept = walkers_.size(); kept > 0 && !advance(kept - 1);) --kept;
    ended_ = kept == 0;
  }

  // Start the remaining groups at their first assignment.
  started_ = true;
  for (; kept < walkers_.size() && !ended_; ++kept) ended_ = !advance(kept);
  return ended_ ? std::nullopt : std::optional(point_);
}

}  // namespace tunefarm
