#include "search/search.h"

#include <algorithm>
#include <array>

#include "search/model/prior.h"

namespace tunefarm {
namespace {

std::unique_ptr<Strategy> make_auto(const StrategyContext& context) {
  return context.space.model() != nullptr ? make_graph_search(context) : make_model_guided(context);
}

constexpr std::array<StrategyKind, 6> kStrategies{{{"auto", 1, true, make_auto},
                                                   {"exhaustive", 1, false, make_exhaustive},
                                                   {"random", 1, false, make_random},
                                                   {"local", 1, true, make_local},
                                                   {"annealing", 1, true, make_annealing},
                                                   {"genetic", 1, true, make_genetic}}};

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

Search::Search(const Space& space, const Opening& opening, const SearchOptions& options, Prior prior)
    : kind_(find_strategy(options.strategy)), window_(options.window), opening_{opening.baseline} {
  if (kind_.adaptive) {
    for (const std::vector<Point>& starts : {opening.starts, covering_points(space, prior)}) {
      for (const Point& start : starts) {
        if (std::ranges::find(opening_, start) == opening_.end()) opening_.push_back(start);
      }
    }
  }
  strategy_ = kind_.make({space, options.seed, std::move(prior)});
}

size_t Search::results_needed(size_t trial) const {
  return kind_.adaptive && trial >= window_ ? trial + 1 - window_ : 0;
}

bool Search::propose(const std::function<double(size_t)>& time_of, const Point* logged) {
  const size_t trial = history_.points.size();
  while (history_.times.size() < results_needed(trial)) {
    history_.times.push_back(time_of(history_.times.size()));
  }
  std::optional<Point> point = trial < opening_.size() ? opening_[trial] : strategy_->propose(history_);
  if (logged != nullptr) point = *logged;
  if (!point) return false;
  history_.proposed.insert(*point);
  history_.points.push_back(std::move(*point));
  return true;
}

}  // namespace tunefarm
