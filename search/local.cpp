#include <algorithm>

#include "search/strategy.h"

namespace tunefarm {
namespace {

// Iterated local search with first-improvement hill climbing. A climb tries the neighbours of its best point,
// adjacent values first, and moves as soon as a better result arrives. When no neighbour is left, the next
// climb begins a few changes away from the best point overall, or at a random point.
class LocalSearch final : public Strategy {
 public:
  LocalSearch(const Space& space, uint64_t seed)
      : space_(space), random_(seed), anywhere_(make_random({space, ~seed})) {}

  std::optional<Point> propose(const History& history) override {
    observe(history);
    if (centre_ && history.times.size() >= climb_start_ + kMinScouts) {
      if (std::optional<Point> point = next_neighbour(history)) return point;
      climb_start_ = history.points.size();
      centre_.reset();
    }
    return scout(history);
  }

 private:
  struct Move {
    size_t axis;
    uint16_t value;
  };
  static constexpr size_t kMinScouts = 3;    // results to wait for before a climb tries neighbours
  static constexpr size_t kMaxFarMoves = 8;  // the maximum non-adjacent values to try on one axis

  // Reads the new results, and recentres on any that is the best of this climb or the best overall.
  void observe(const History& history) {
    const auto improves = [&](std::optional<size_t> leader) {
      return history.times[observed_] < (leader ? history.times[*leader] : kFailedTime);
    };
    for (; observed_ < history.times.size(); ++observed_) {
      const bool best_of_all = improves(best_);
      if (best_of_all) best_ = observed_;
      if (best_of_all || (observed_ >= climb_start_ && improves(centre_))) {
        centre_ = observed_;
        plan_moves(history.points[observed_]);
      }
    }
  }

  // Lists the single-axis moves from `centre` in random order. Moves are taken from the back, so those to
  // adjacent values go last.
  void plan_moves(const Point& centre) {
    std::vector<Move> near;
    moves_.clear();
    for (size_t axis = 0; axis < centre.size(); ++axis) {
      std::vector<Move> far;
      for (int value = 0; value < std::ssize(space_.axes()[axis].values); ++value) {
        const int distance = std::abs(value - centre[axis]);
        if (distance > 0) (distance == 1 ? near : far).push_back({axis, static_cast<uint16_t>(value)});
      }
      random_.shuffle(far);
      far.resize(std::min(far.size(), kMaxFarMoves));
      moves_.insert(moves_.end(), far.begin(), far.end());
    }
    random_.shuffle(moves_);
    random_.shuffle(near);
    moves_.insert(moves_.end(), near.begin(), near.end());
  }

  std::optional<Point> moved(Point point, Move move) {
    point[move.axis] = move.value;
    return space_.repair(std::move(point), move.axis, random_);
  }

  std::optional<Point> next_neighbour(const History& history) {
    while (!moves_.empty()) {
      std::optional<Point> point = moved(history.points[*centre_], moves_.back());
      moves_.pop_back();
      if (point && !history.proposed.contains(*point)) return point;
    }
    return std::nullopt;
  }

  // Proposes a possible start for a climb: a random point or, half of the time after the first climb, a
  // perturbation of the best point.
  std::optional<Point> scout(const History& history) {
    constexpr int kChanges = 4;
    if (best_ && climb_start_ > 0 && random_.below(2) == 0) {
      Point point = history.points[*best_];
      for (int change = 0; change < kChanges; ++change) {
        point = space_.neighbour(point, random_).value_or(point);
      }
      if (!history.proposed.contains(point)) return point;
    }
    return anywhere_->propose(history);
  }

  const Space& space_;
  Random random_;
  std::unique_ptr<Strategy> anywhere_;
  size_t observed_ = 0;
  size_t climb_start_ = 0;        // the first trial of this climb
  std::optional<size_t> centre_;  // the trial whose neighbours are being tried
  std::optional<size_t> best_;
  std::vector<Move> moves_;
};

}  // namespace

std::unique_ptr<Strategy> make_local(const StrategyContext& context) {
  return std::make_unique<LocalSearch>(context.space, context.seed);
}

}  // namespace tunefarm
