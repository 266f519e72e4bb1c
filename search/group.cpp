#include "search/group.h"

#include <algorithm>
#include <cmath>

namespace tunefarm {
namespace {

// Work is measured in checks. A check tries one value of one axis.
constexpr size_t kChecksToFindFirst = 3'000'000;
constexpr size_t kChecksToCountQuickly = 200'000;
constexpr size_t kChecksToEstimate = 2'000'000;
constexpr size_t kChecksToFindAny = 50'000'000;
constexpr size_t kChecksToEvenOut = 20'000;
constexpr size_t kHitsToEstimate = 30;
constexpr size_t kLargestPopulation = 20'000;
constexpr int kEvenDraws = 1'000;

// Orders the axes greedily. The next is always the one that brings rules closest to being checkable, which
// keeps the frontier small.
std::vector<size_t> greedy_order(std::vector<size_t> rest, const std::vector<Axis>& axes,
                                 const std::vector<const Rule*>& rules) {
  std::vector<size_t> order;
  std::vector<bool> placed(axes.size());
  while (!rest.empty()) {
    std::vector<double> pull(axes.size());
    for (const Rule* rule : rules) {
      const auto missing =
          static_cast<double>(std::ranges::count_if(rule->axes(), [&](size_t a) { return !placed[a]; }));
      const double begun = missing < static_cast<double>(rule->axes().size()) ? 8 : 1;
      for (const size_t axis : rule->axes()) pull[axis] += placed[axis] ? 0 : begun / (missing * missing);
    }
    const auto next = std::ranges::max_element(rest, {}, [&](size_t axis) { return pull[axis]; });
    placed[*next] = true;
    order.push_back(*next);
    rest.erase(next);
  }
  return order;
}

// Returns the number of values that building a diagram would try if no rule ever failed.
Count worst_checks(const Levels& levels, const std::vector<Axis>& axes) {
  Count total = 0;
  for (const Level& level : levels) {
    auto checks = static_cast<Count>(level.value_count);
    for (const size_t axis : level.frontier) checks *= static_cast<Count>(axes[axis].values.size());
    total += checks;
  }
  return total;
}

}  // namespace

Group::Group(const std::vector<size_t>& members, const std::vector<Axis>& axes,
             const std::vector<const Rule*>& rules, size_t effort)
    : axis_count_(axes.size()),
      effort_(effort),
      declared_levels_(arrange(members, axes, rules)),
      levels_(arrange(greedy_order(members, axes, rules), axes, rules)) {
  // Keep the declared order if it is no costlier, or if the group is small: users expect a small space to be
  // enumerated as they wrote it.
  constexpr Count kSmall = 10'000;
  if (worst_checks(declared_levels_, axes) <= std::max(kSmall, worst_checks(levels_, axes))) {
    levels_ = declared_levels_;
  }
}

const std::optional<Diagram>& Group::diagram() const {
  if (!diagram_tried_) diagram_ = Diagram::build(levels_, axis_count_, effort_);
  diagram_tried_ = true;
  return diagram_;
}

std::optional<Count> Group::quick_count() const {
  if (!diagram_tried_) {
    diagram_ = Diagram::build(levels_, axis_count_, std::min(effort_, kChecksToCountQuickly));
  }
  diagram_tried_ = diagram_tried_ || diagram_;
  return diagram_ ? std::optional(diagram_->count()) : std::nullopt;
}

// Estimates the count by sequential Monte Carlo. It goes down the levels with a bounded, uniform sample of
// the partial assignments that pass, and multiplies the sample's growth factors. Adds the number of complete
// assignments that it found to `hits`.
Count Group::estimate_once(Random& random, size_t& checks, size_t& hits) const {
  size_t values = 0;
  for (const Level& level : levels_) values += level.value_count;
  const size_t maximum = std::clamp<size_t>(kChecksToEstimate / values, 1, kLargestPopulation);

  std::vector<Point> population{Point(axis_count_)};
  Count estimate = 1;
  size_t passed = 0;
  for (const Level& level : levels_) {
    // Extend each partial assignment by every value, and keep at most `maximum` by reservoir sampling.
    std::vector<Point> next;
    passed = 0;
    for (Point& point : population) {
      for (size_t value = 0; value < level.value_count; ++value, ++checks) {
        point[level.axis] = static_cast<uint16_t>(value);
        if (level.judge(point) == Rule::Verdict::kFails) continue;
        if (++passed <= maximum) {
          next.push_back(point);
        } else if (const size_t slot = random.below(passed); slot < maximum) {
          next[slot] = point;
        }
      }
    }
    if (passed == 0) return 0;
    estimate *= static_cast<Count>(passed) / static_cast<Count>(population.size());
    population = std::move(next);
  }

  static_cast<void>(std::ranges::all_of(
      population, [&](const Point& point) { return accepts(point); }));  // throws a rule's error
  hits += passed;
  return estimate;
}

Count Group::count() const {
  if (is_exact()) return diagram_->count();

  // Average several estimates, with a larger budget while few valid assignments have been found.
  Random random(0);
  Count total = 0;
  Count rounds = 0;
  for (size_t checks = 0, hits = 0; checks < (hits >= kHitsToEstimate ? kChecksToEstimate : kChecksToFindAny);
       ++rounds) {
    total += estimate_once(random, checks, hits);
  }
  Point point(axis_count_);
  return total > 0 ? std::ceil(total / rounds) : (first(point) ? 1 : 0);
}

bool Group::accepts(const Point& point) const {
  bool suspect = false;
  for (const Level& level : levels_) {
    const Rule::Verdict verdict = level.judge(point);
    if (verdict == Rule::Verdict::kFails) return false;
    suspect = suspect || verdict == Rule::Verdict::kError;
  }
  if (!suspect) return true;
  Point same = point;
  size_t checks = 0;
  return Walker(levels_, levels_.size()).advance(same, checks) == Walker::Step::kFound;  // throws the error
}

bool Group::first(Point& point) const {
  size_t checks = kChecksToFindFirst;
  const Walker::Step step = Walker(declared_levels_).advance(point, checks);
  if (step != Walker::Step::kGaveUp) return step == Walker::Step::kFound;
  Random random(0);
  return sample(random, point, checks);
}

// Makes one attempt at rejection sampling: draws each value uniformly, and returns whether the result is
// valid.
bool Group::try_even_draw(Random& random, Point& point, size_t& checks) const {
  for (const Level& level : levels_) {
    ++checks;
    point[level.axis] = static_cast<uint16_t>(random.below(level.value_count));
    if (level.judge(point) == Rule::Verdict::kFails) return false;
  }
  return accepts(point);
}

// Takes a random passing value at each level. Returns the inverse of the path's probability, which is its
// importance weight, or 0 at a dead end.
Count Group::descend(Random& random, Point& point, size_t& checks) const {
  Count weight = 1;
  std::vector<uint16_t> passing;
  for (const Level& level : levels_) {
    if (level.rules.empty() && level.foreseen.empty()) {
      point[level.axis] = static_cast<uint16_t>(random.below(level.value_count));
      weight *= static_cast<Count>(level.value_count);
      ++checks;
      continue;
    }
    passing.clear();
    for (size_t value = 0; value < level.value_count; ++value, ++checks) {
      point[level.axis] = static_cast<uint16_t>(value);
      if (level.judge(point) != Rule::Verdict::kFails) passing.push_back(point[level.axis]);
    }
    if (passing.empty()) return 0;
    point[level.axis] = passing[random.below(passing.size())];
    weight *= static_cast<Count>(passing.size());
  }
  return accepts(point) ? weight : 0;
}

bool Group::sample(Random& random, Point& point, size_t& checks) const {
  if (is_exact()) {
    if (diagram_->count() > 0) diagram_->sample(levels_, random, point);
    return diagram_->count() > 0;
  }

  // Without a diagram, try rejection sampling, which is also exactly uniform.
  if (sampling_failed_) return false;
  for (int draw = 0; draw < kEvenDraws; ++draw) {
    if (try_even_draw(random, point, checks)) return true;
  }

  // The group is too sparse for that, so use importance resampling: choosing among random descents by their
  // weights removes most of their bias.
  Point candidate = point;
  Count weights = 0;
  for (const size_t start = checks; checks - start < (weights > 0 ? kChecksToEvenOut : kChecksToFindAny);) {
    const Count weight = descend(random, candidate, checks);
    weights += weight;
    if (weight > 0 && random.unit() < static_cast<double>(weight / weights)) point = candidate;
  }
  sampling_failed_ = weights == 0;
  return weights > 0;
}

}  // namespace tunefarm
