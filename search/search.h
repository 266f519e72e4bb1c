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
  // An adaptive strategy proposes trial i from the results up to trial i - window, so this many trials can be
  // in flight.
  size_t window = 8;
};

// An entry in the table of strategies.
struct StrategyKind {
  const char* name;
  // Must be raised whenever a change makes the strategy propose other trials, because a campaign is resumed
  // by replaying it.
  int version;
  bool adaptive;  // whether it is shown results, and begins with the starting points
  std::unique_ptr<Strategy> (*make)(const StrategyContext&);
};

std::vector<std::string> strategy_names();
// Throws InputError for an unknown name.
const StrategyKind& find_strategy(const std::string& name);

// A deterministic sequence of trials. The baseline comes first. For an adaptive strategy, the problem's
// starting points and the prior's best points follow. The strategy proposes the rest. Trial i depends on the
// seed and on the first results_needed(i) results, and on nothing else.
class Search {
 public:
  // The space must outlive the search.
  Search(const Space& space, const Opening& opening, const SearchOptions& options, Prior prior = {});

  [[nodiscard]] const std::vector<Point>& points() const { return history_.points; }
  // Returns how many of the earliest trials must have results before `trial` can be proposed.
  [[nodiscard]] size_t results_needed(size_t trial) const;
  // Appends a trial to points(), or returns false once the space is exhausted. `time_of` is called once for
  // each trial below results_needed(points().size()) whose time it has not given yet. On a replay, `logged`
  // is the point that this trial had. It overrides the strategy, whose floating-point arithmetic may round
  // differently on this machine.
  bool propose(const std::function<double(size_t)>& time_of, const Point* logged = nullptr);
  // Does a bounded part of the next proposal's work, for a caller that must not block for long. Calling it
  // before propose() is optional. Returns true while it should be called again.
  bool think() { return history_.points.size() >= opening_.size() && strategy_->think(); }

 private:
  const StrategyKind& kind_;
  size_t window_;
  std::unique_ptr<Strategy> strategy_;
  std::vector<Point> opening_;
  History history_;
};

}  // namespace tunefarm
