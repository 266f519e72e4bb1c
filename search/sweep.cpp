#include "search/sweep.h"

#include <fmt/core.h>

#include <algorithm>

namespace tunefarm {
namespace {

size_t default_window(size_t programs) {
  return std::max(std::min<size_t>(16 + programs / 2, 32), programs / 8);
}

}  // namespace

struct Sweep::Lane {
  const Space& space;
  size_t program_group;
  Search search;
};

Sweep::Sweep(std::vector<Size> sizes, const SearchOptions& options) {
  lanes_.reserve(sizes.size());
  for (Size& size : sizes) {
    lanes_.push_back(
        {size.space, size.program_group, Search(size.space, size.opening, options, std::move(size.prior))});
  }
  if (!find_strategy(options.strategy).adaptive) return;
  in_flight_.emplace(
      [fixed = options.window](size_t programs) { return fixed.value_or(default_window(programs)); },
      sizes.size());
}

Sweep::~Sweep() = default;

const std::vector<Point>& Sweep::points(size_t size) const { return lanes_.at(size).search.points(); }

std::optional<size_t> Sweep::window() const {
  return in_flight_ ? std::optional(in_flight_->window()) : std::nullopt;
}

std::optional<Sweep::Wait> Sweep::observe(const Evidence& evidence) {
  if (!in_flight_) return std::nullopt;
  return in_flight_->take_due(evidence, [&](TrialId trial, const Observation& result) {
    lanes_[trial.size].search.observe(trial.trial, result.status == Status::kOk ? result.score : kFailedTime);
  });
}

bool Sweep::is_worth_more(size_t size) const {
  constexpr size_t kUsualTrials = 200;
  return points(size).size() < kUsualTrials;
}

bool Sweep::think(size_t size) { return lanes_.at(size).search.think(); }

bool Sweep::propose(size_t size, const Point* logged) {
  Lane& lane = lanes_.at(size);
  if (!lane.search.propose(logged)) return false;
  if (in_flight_) {
    const std::string key =
        fmt::format("{} {}", lane.program_group, config_key(lane.space.config_at(points(size).back())));
    const size_t program = program_numbers_.emplace(key, program_numbers_.size()).first->second;
    in_flight_->add({size, points(size).size() - 1}, program);
  }
  return true;
}

}  // namespace tunefarm
