#include <algorithm>

#include "search/strategy.h"

namespace tunefarm {
namespace {

// A steady-state genetic algorithm, whose population is the best results so far. A child takes each value
// from either of two parents, as far as the constraints allow, and is mutated until it is new.
class Genetic final : public Strategy {
 public:
  Genetic(const Space& space, uint64_t seed)
      : space_(space), random_(seed), anywhere_(make_random({space, ~seed})) {}

  std::optional<Point> propose(const History& history) override {
    for (; observed_ < history.times.size(); ++observed_) {
      if (history.times[observed_] == kFailedTime) continue;
      const std::pair member(history.times[observed_], observed_);
      population_.insert(std::ranges::lower_bound(population_, member), member);
      population_.resize(std::min(population_.size(), kPopulation));
    }

    if (history.points.size() >= kPopulation && !population_.empty() && random_.unit() >= kImmigration) {
      Point child = history.points[parent()];
      cross(child, history.points[parent()]);
      for (int mutations = 0; mutations < kMaxMutations; ++mutations) {
        if (mutations > 0 || random_.unit() < kMutation) {
          child = space_.neighbour(child, random_).value_or(child);
        }
        if (!history.proposed.contains(child)) return child;
      }
    }
    return anywhere_->propose(history);
  }

 private:
  static constexpr size_t kPopulation = 16;
  static constexpr double kMutation = 0.3;      // the probability of mutating a child even if it is new
  static constexpr double kImmigration = 0.05;  // the probability of a random point instead of a child
  static constexpr int kMaxMutations = 50;

  // Selects a parent by binary tournament, and returns its trial.
  size_t parent() {
    const size_t first = random_.below(population_.size());
    return population_[std::min<size_t>(first, random_.below(population_.size()))].second;
  }

  // Applies uniform crossover to `child`, skipping any change that cannot be repaired.
  void cross(Point& child, const Point& other) {
    for (size_t axis = 0; axis < child.size(); ++axis) {
      if (child[axis] == other[axis] || random_.below(2) == 0) continue;
      Point mixed = child;
      mixed[axis] = other[axis];
      child = space_.repair(std::move(mixed), axis, random_).value_or(child);
    }
  }

  const Space& space_;
  Random random_;
  std::unique_ptr<Strategy> anywhere_;
  size_t observed_ = 0;
  std::vector<std::pair<double, size_t>> population_;  // time and trial, best first
};

}  // namespace

std::unique_ptr<Strategy> make_genetic(const StrategyContext& context) {
  return std::make_unique<Genetic>(context.space, context.seed);
}

}  // namespace tunefarm
