#pragma once

#include <functional>
#include <string>
#include <vector>

#include "search/problem_space.h"
#include "search/strategy.h"

namespace tunefarm {

struct SearchOptions {
  std::string strategy = "auto";
  uint64_t seed = 0;
  size_t window = 8;
};

struct StrategyKind {
  const char* name;
  // Goes up whenever the strategy would propose other trials: a campaign is resumed by replaying it.
  int version;
  bool adaptive;
  std::unique_ptr<Strategy> (*make)(const StrategyContext&);
};

std::vector<std::string> strategy_names();
// Throws InputError for an unknown name.
const StrategyKind& find_strategy(const std::string& name);

// A deterministic sequence of trials: the baseline, an adaptive strategy's starting points and the prior's
// best, then the strategy's own. Trial i depends on the seed and on the first results_needed(i) results, and
// on nothing else.
class Search {
 public:
  // The space must outlive the search.
  Search(const Space& space, const Opening& opening, const SearchOptions& options, Prior prior = {});

  [[nodiscard]] const std::vector<Point>& points() const { return history_.points; }
  [[nodiscard]] size_t results_needed(size_t trial) const;
  // Appends a trial to points(), or returns false once the space is used up. `time_of` is asked for results
  // below results_needed(points().size()), each once. On a replay, `logged` is the point that this trial had;
  // it overrules the strategy, whose arithmetic may round otherwise on this machine.
  bool propose(const std::function<double(size_t)>& time_of, const Point* logged = nullptr);
  // Optional before propose(), for a caller that must not be kept long. True while it should be called again.
  bool think() { return history_.points.size() >= opening_.size() && strategy_->think(); }

 private:
  const StrategyKind& kind_;
  size_t window_;
  std::unique_ptr<Strategy> strategy_;
  std::vector<Point> opening_;
  History history_;
};

}  // namespace tunefarm
