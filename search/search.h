#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/problem_space.h"
#include "search/strategy.h"

namespace tunefarm {

struct SearchOptions {
  std::string strategy = "auto";
  uint64_t seed = 0;
  // How many programs an adaptive strategy keeps in flight. By default, that grows with the search.
  std::optional<size_t> window;
};

// An entry in the table of strategies.
struct StrategyKind {
  const char* name;
  // Must be raised whenever a change makes the strategy propose other trials, because a campaign is resumed
  // by replaying it.
  int version;
  bool adaptive;  // whether it is shown results, and begins with the starting points
  std::unique_ptr<Strategy> (*make)(const StrategyContext&);
  size_t usual_window = 8;  // how many programs an adaptive one can keep in flight at little loss
};

std::vector<std::string> strategy_names();
// Throws InputError for an unknown name.
const StrategyKind& find_strategy(const std::string& name);

// The trials of one size. The baseline comes first. For an adaptive strategy, the problem's starting points
// and the prior's best points follow. The strategy proposes the rest, from the seed and from the results that
// it has been shown.
class Search {
 public:
  Search(const StrategyKind& kind, const StrategyContext& context, const Opening& opening);

  [[nodiscard]] const std::vector<Point>& points() const { return history_.trials; }
  // Shows the strategy the result of a trial in flight.
  void observe(size_t trial, double time);
  // Appends a trial to points(), or returns false once the space is exhausted. On a replay, `logged` is the
  // point that this trial had. It overrides the strategy, whose floating-point arithmetic may round
  // differently on this machine.
  bool propose(const Point* logged = nullptr);
  // Does a bounded part of the next proposal's work, for a caller that must not block for long. Calling it
  // before propose() is optional. Returns true while it should be called again.
  bool think() { return points().size() >= opening_.size() && strategy_->think(); }
  // Once it has said no, it keeps to that until the next proposal. A late result must not reopen a size, as a
  // log does not say at which turn that was.
  bool is_worth_more() { return is_worth_more_ = is_worth_more_ && strategy_->is_worth_more(history_); }

 private:
  std::unique_ptr<Strategy> strategy_;
  std::vector<Point> opening_;
  History history_;
  bool is_worth_more_ = true;
};

}  // namespace tunefarm
