#include "search/search.h"

#include <algorithm>
#include <array>

#include "common/invariant.h"
#include "search/model/prior.h"

namespace tunefarm {
namespace {

std::unique_ptr<Strategy> make_auto(const StrategyContext& context) {
  return context.space.model() != nullptr ? make_graph_search(context) : make_model_guided(context);
}

constexpr std::array<StrategyKind, 6> kStrategies{{{"auto", 2, true, make_auto, 16},
                                                   {"exhaustive", 1, false, make_exhaustive},
                                                   {"random", 1, false, make_random},
                                                   {"local", 2, true, make_local},
                                                   {"annealing", 2, true, make_annealing},
                                                   {"genetic", 2, true, make_genetic}}};

}  // namespace

std::vector<std::string> strategy_names() {
  std::vector<std::string> names;
  names.reserve(kStrategies.size());
  for (const StrategyKind& kind : kStrategies) names.emplace_back(kind.name);
  return names;
}

const StrategyKind& find_strategy(const std::string& name) {
  for (const StrategyKind& kind : kStrategies) {
    if (kind.name == name) return kind;
  }
  throw InputError(Place{"--strategy"}, unknown_name("strategy", name, strategy_names()));
}

Search::Search(const StrategyKind& kind, const StrategyContext& context, const Opening& opening)
    : strategy_(kind.make(context)), opening_{opening.baseline} {
  if (!kind.adaptive) return;
  for (const std::vector<Point>& starts : {opening.starts, covering_points(context.space, context.prior)}) {
    for (const Point& start : starts) {
      if (std::ranges::find(opening_, start) == opening_.end()) opening_.push_back(start);
    }
  }
}

void Search::observe(size_t trial, double time) {
  const auto in_flight = history_.points.begin() + std::ssize(history_.times);
  const auto observed = std::find(in_flight, history_.points.end(), points().at(trial));
  ensure(observed != history_.points.end(), "only a trial in flight is observed");
  std::rotate(in_flight, observed, observed + 1);
  history_.times.push_back(time);
}

bool Search::propose(const Point* logged) {
  is_worth_more_ = true;
  const size_t trial = points().size();
  std::optional<Point> point = trial < opening_.size() ? opening_[trial] : strategy_->propose(history_);
  if (logged != nullptr) point = *logged;
  if (!point) return false;
  history_.proposed.insert(*point);
  history_.points.push_back(*point);
  history_.trials.push_back(std::move(*point));
  return true;
}

}  // namespace tunefarm
