#include "search/sweep.h"

#include <algorithm>

namespace tunefarm {
namespace {

// Returns the default window after a number of programs. It begins narrower than the strategy's usual one, as
// the first results teach the most, and more so where they tell which prior to trust. Later it is a fixed
// share of the search, which costs few trials and in the end feeds any number of compilers.
size_t default_window(size_t usual, bool is_warm, size_t programs) {
  constexpr size_t kOpeningPrograms = 16;
  constexpr size_t kColdOpeningWindow = 12;
  constexpr size_t kWarmOpeningWindow = 6;
  constexpr size_t kProgramsForEachInFlight = 6;
  if (programs < kOpeningPrograms) return std::min(usual, is_warm ? kWarmOpeningWindow : kColdOpeningWindow);
  return std::max(usual, programs / kProgramsForEachInFlight);
}

}  // namespace

Sweep::Sweep(std::vector<Size> sizes, const SearchOptions& options) {
  const StrategyKind& kind = find_strategy(options.strategy);
  const bool is_warm = std::ranges::none_of(sizes, [](const Size& size) { return size.prior.empty(); });
  for (const Size& size : sizes) ledger_.add_size(size.space, size.program_group);
  for (Size& size : sizes) {
    const StrategyContext context{size.space, options.seed, std::move(size.prior), &ledger_,
                                  searches_.size()};
    searches_.emplace_back(kind, context, size.opening);
  }
  if (!kind.adaptive) return;
  const auto window = [fixed = options.window, usual = kind.usual_window, is_warm](size_t programs) {
    return fixed.value_or(default_window(usual, is_warm, programs));
  };
  in_flight_.emplace(window, sizes.size());
}

const std::vector<Point>& Sweep::points(size_t size) const { return searches_.at(size).points(); }

std::optional<size_t> Sweep::window() const {
  return in_flight_ ? std::optional(in_flight_->window()) : std::nullopt;
}

std::optional<Sweep::Wait> Sweep::observe(const Evidence& evidence) {
  if (!in_flight_) return std::nullopt;
  return in_flight_->take_due(evidence, [&](TrialId trial, const Observation& result) {
    ledger_.add_result(trial, result);
    searches_[trial.size].observe(trial.trial, result.ok() ? result.score : kFailedTime);
  });
}

bool Sweep::is_worth_more(size_t size) { return searches_.at(size).is_worth_more(); }

bool Sweep::think(size_t size) { return searches_.at(size).think(); }

bool Sweep::propose(size_t size, const Point* logged) {
  if (!searches_.at(size).propose(logged)) return false;
  if (in_flight_)
    in_flight_->add({size, points(size).size() - 1}, ledger_.add_trial(size, points(size).back()));
  return true;
}

}  // namespace tunefarm
