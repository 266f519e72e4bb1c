#pragma once

#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "search/ledger.h"
#include "search/space.h"

namespace tunefarm {

// The trials of a search without a budget, unless its strategy knows better.
constexpr size_t kUsualTrials = 200;
// No strategy ends by itself before it has covered a space of up to this many configurations.
constexpr size_t kTrialsOfTinySpace = 64;

// All that a strategy knows of its campaign.
struct History {
  std::vector<Point> trials;  // every trial so far, in the order of proposal
  // The same trials: those with a result in the order of their results, and then those in flight.
  std::vector<Point> points;
  std::vector<double> times;                      // the results of the first of `points`
  std::unordered_set<Point, PointHash> proposed;  // `points` as a set
};

// Trials of the same problem on another device, at another size or from an earlier source. Each point occurs
// once; it need not be valid here.
struct Experience {
  std::vector<Point> points;
  std::vector<double> times;
};
using Prior = std::vector<Experience>;

// A search algorithm, which chooses the next configuration to try.
class Strategy {
 public:
  virtual ~Strategy() = default;
  // Returns a valid point that has not been proposed, or nothing once there is none. The result may depend
  // only on the seed and on the histories that the strategy has been shown.
  virtual std::optional<Point> propose(const History& history) = 0;
  // Does a bounded part of the next proposal's work, for strategies whose proposals take long. Returns true
  // while more is left.
  virtual bool think() { return false; }
  // Returns whether more trials are likely to pay, for a search that was given no budget.
  [[nodiscard]] virtual bool is_worth_more(const History& history) const {
    return history.points.size() < kUsualTrials;
  }
};

struct StrategyContext {
  const Space& space;  // must outlive the strategy
  uint64_t seed;
  Prior prior;
  // What all sizes of the sweep know, which must outlive the strategy too, and this size's index in it.
  const Ledger* ledger = nullptr;
  size_t size = 0;
};

std::unique_ptr<Strategy> make_exhaustive(const StrategyContext& context);
std::unique_ptr<Strategy> make_random(const StrategyContext& context);
std::unique_ptr<Strategy> make_local(const StrategyContext& context);
std::unique_ptr<Strategy> make_annealing(const StrategyContext& context);
std::unique_ptr<Strategy> make_genetic(const StrategyContext& context);
// Requires a ledger.
std::unique_ptr<Strategy> make_model_guided(const StrategyContext& context);
// Requires a space that has a layout model.
std::unique_ptr<Strategy> make_graph_search(const StrategyContext& context);

}  // namespace tunefarm
