#include <cmath>

#include "search/strategy.h"

namespace tunefarm {
namespace {

// Proposes neighbours of a current point, which moves to a better result always and to a worse one by chance.
// A trial must not depend on the budget, so it cools in cycles, each twice as long as the last.
class Annealing final : public Strategy {
 public:
  Annealing(const Space& space, uint64_t seed)
      : space_(space), random_(seed), anywhere_(make_random({space, ~seed})) {}

  std::optional<Point> propose(const History& history) override {
    for (; observed_ < history.times.size(); ++observed_) {
      if (accepts(history.times[observed_], current_ ? history.times[*current_] : kFailedTime)) {
        current_ = observed_;
      }
    }
    // Where the nearest points have all been tried, it wanders farther.
    constexpr int kMaxTries = 200;
    constexpr int kTriesAtEachDistance = 20;
    for (int tries = 0; current_ && tries < kMaxTries; ++tries) {
      Point point = history.points[*current_];
      for (int step = 0; step <= tries / kTriesAtEachDistance; ++step) {
        point = space_.neighbour(point, random_).value_or(point);
      }
      if (!history.proposed.contains(point)) return point;
    }
    return anywhere_->propose(history);
  }

 private:
  // The temperature is the slowdown, as a logarithm, that is accepted with a chance of 1/e.
  bool accepts(double time, double current_time) {
    constexpr double kHot = 0.3;
    constexpr double kCold = 0.005;
    constexpr double kFirstCycle = 50;
    if (time == kFailedTime) return false;
    const double cycles = std::log2(1 + static_cast<double>(observed_) / kFirstCycle);
    const double temperature = kHot * std::pow(kCold / kHot, cycles - std::floor(cycles));
    return random_.unit() < std::pow(current_time / time, 1 / temperature);
  }

  const Space& space_;
  Random random_;
  std::unique_ptr<Strategy> anywhere_;
  size_t observed_ = 0;
  std::optional<size_t> current_;
};

}  // namespace

std::unique_ptr<Strategy> make_annealing(const StrategyContext& context) {
  return std::make_unique<Annealing>(context.space, context.seed);
}

}  // namespace tunefarm
