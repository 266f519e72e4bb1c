#pragma once

#include <fmt/format.h>

#include "search/sweep.h"

namespace tunefarm::test {

// Axes p0, p1, ... with the values 0 to `values` - 1.
inline Space numbered_space(size_t axis_count, int values, const std::vector<std::string>& rules,
                            size_t effort = Space::kDefaultEffort) {
  std::vector<Axis> axes;
  for (size_t axis = 0; axis < axis_count; ++axis) {
    axes.push_back({fmt::format("p{}", axis),
                    Expression(fmt::format("range({})", values), {}).evaluate(Scope()).list()});
  }
  std::vector<Constraint> constraints;
  constraints.reserve(rules.size());
  for (const std::string& rule : rules) constraints.push_back({Expression(rule, {"p.toml", 1}), rule});
  return {std::move(axes), std::move(constraints), {}, effort};
}

// What is known of a sweep's trials, as a test sets it.
struct KnownTrials final : Evidence {
  using Key = std::pair<size_t, size_t>;  // a size and a trial
  std::map<Key, Observation> results;
  std::map<Key, double> compiling_ms;

  [[nodiscard]] const Observation* result_of(TrialId trial) const override {
    const auto found = results.find({trial.size, trial.trial});
    return found != results.end() ? &found->second : nullptr;
  }
  [[nodiscard]] double compiles_for_over_ms(TrialId trial) const override {
    const auto found = compiling_ms.find({trial.size, trial.trial});
    return found != compiling_ms.end() ? found->second : 0;
  }
};

inline Observation observed(double time_ms, std::optional<double> compile_ms = std::nullopt) {
  if (time_ms == kFailedTime) return {.status = Status::kLaunchError, .compile_ms = compile_ms};
  return {.score = time_ms, .time_ms = time_ms, .compile_ms = compile_ms};
}

// The points that a strategy proposes within a budget, with times from `time_at`.
template <class Time>
std::vector<Point> searched(const Space& space, const SearchOptions& options, size_t budget,
                            const Time& time_at, Prior prior = {}) {
  Sweep sweep({{space, {*space.first(), {}, {}}, std::move(prior), 0}}, options);
  KnownTrials known;
  for (size_t trial = 0; trial < budget && !sweep.observe(known) && sweep.propose(0); ++trial)
    known.results[{0, trial}] = observed(time_at(sweep.points(0)[trial]));
  return sweep.points(0);
}

}  // namespace tunefarm::test
