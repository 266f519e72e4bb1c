#include <cmath>

#include "search/strategy.h"

namespace tunefarm {
namespace {

// Simulated annealing. It proposes neighbours of a current point, which always moves to a better result and
// sometimes to a worse one. Trials must not depend on the budget, so it cools in cycles, each twice as long
// as the last.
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

    // Propose an untried neighbour, taking longer random walks if the nearest points have all been tried.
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
  // Applies the Metropolis criterion to the logarithm of the time. The temperature is the logarithm of the
  // slowdown that is accepted with probability 1/e. It falls from kHot to kCold in each cycle.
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
  std::unique_ptr<Strategy> anywhere_;  // random search, as the fallback
  size_t observed_ = 0;
  std::optional<size_t> current_;
};

}  // namespace

std::unique_ptr<Strategy> make_annealing(const StrategyContext& context) {
  return std::make_unique<Annealing>(context.space, context.seed);
}

}  // namespace tunefarm
