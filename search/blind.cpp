// The strategies that ignore results: exhaustive search and random search.
#include "search/strategy.h"

namespace tunefarm {
namespace {

class Exhaustive final : public Strategy {
 public:
  explicit Exhaustive(const Space& space) : cursor_(space) {}

  std::optional<Point> propose(const History& history) override {
    std::optional<Point> point = cursor_.next();
    while (point && history.proposed.contains(*point)) point = cursor_.next();
    return point;
  }

 private:
  Space::Cursor cursor_;
};

// Random search without replacement. It rejects repeated draws until they dominate, and then shuffles the
// remaining points.
class RandomDraws final : public Strategy {
 public:
  RandomDraws(const Space& space, uint64_t seed) : space_(space), random_(seed), in_order_(space) {}

  std::optional<Point> propose(const History& history) override {
    constexpr int kMaxRepeats = 64;
    for (int draw = 0; draw < kMaxRepeats && !listed_; ++draw) {
      std::optional<Point> point = space_.sample(random_);
      if (!point) return in_order_.propose(history);  // too sparse to sample, but not exhausted
      if (!history.proposed.contains(*point)) return point;
    }

    // This many repeats mean that nearly all of the space has been proposed, so the rest is short enough to
    // list.
    if (!listed_) {
      while (std::optional<Point> point = in_order_.propose(history)) rest_.push_back(std::move(*point));
      random_.shuffle(rest_);
      listed_ = true;
    }
    while (!rest_.empty()) {
      Point point = std::move(rest_.back());
      rest_.pop_back();
      if (!history.proposed.contains(point)) return point;
    }
    return std::nullopt;
  }

 private:
  const Space& space_;
  Random random_;
  Exhaustive in_order_;
  bool listed_ = false;
  std::vector<Point> rest_;
};

}  // namespace

std::unique_ptr<Strategy> make_exhaustive(const StrategyContext& context) {
  return std::make_unique<Exhaustive>(context.space);
}

std::unique_ptr<Strategy> make_random(const StrategyContext& context) {
  return std::make_unique<RandomDraws>(context.space, context.seed);
}

}  // namespace tunefarm
