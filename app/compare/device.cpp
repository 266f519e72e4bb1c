#include "app/compare/device.h"

#include <array>

#include "common/statistics.h"
#include "problem/plan.h"
#include "search/problem_space.h"

namespace tunefarm::app {
namespace {

// Returns whether the ratio's confidence interval lies wholly inside or wholly outside the threshold.
bool is_decided(const Timing& ratio, double threshold) {
  const double maximum = 1 + threshold;
  const bool is_within = ratio.low_ms >= 1 / maximum && ratio.high_ms <= maximum;
  return is_within || ratio.low_ms > maximum || ratio.high_ms < 1 / maximum;
}

}  // namespace

Outcome CompareDevice::perform(wire::Task::Kind kind, const Variant& variant,
                               const std::vector<Sizes>& sizes) {
  const Problem& problem = variant.problem;
  const Space space = space_of(problem, problem.sizes.at(0), &descriptor_);
  wire::Task task;
  task.set_kind(kind);
  task.set_problem_hash(problem.hash);
  for (const Sizes& each : sizes) *task.add_sizes() = to_wire(each);
  *task.add_configs() = to_wire(variant.config);
  *task.mutable_baseline() = to_wire(space.config_at(opening_of(problem, space).baseline));
  task.set_compile_limit_s(limits_.compile_s);
  task.set_launch_limit_s(limits_.launch_s);
  return executor_.perform(std::move(task), std::make_shared<const wire::Problem>(to_wire(problem)));
}

Outcome CompareDevice::check(const Variant& variant) {
  return perform(
      wire::Task::CHECK, variant,
      allowed_check_sizes(variant.problem, variant.problem.sizes.at(0), variant.config, descriptor_));
}

Outcome CompareDevice::measure(const Variant& variant) {
  return perform(wire::Task::MEASURE, variant, {variant.problem.sizes.at(0)});
}

std::optional<CompareDevice::Race> CompareDevice::race(const Variant& before, const Variant& after,
                                                       double threshold) {
  constexpr size_t kRoundsOfAnInterval = 6;
  constexpr size_t kMaxRounds = 60;
  constexpr double kMaxSeconds = 30;
  const double deadline = steady_seconds() + kMaxSeconds;

  std::array<std::vector<Timing>, 2> rounds;
  std::vector<double> ratios;
  for (size_t round = 0; round < kMaxRounds; ++round) {
    // The two take turns to go first, so that drift affects both equally.
    for (const size_t side : {round % 2, 1 - round % 2}) {
      const Outcome outcome = measure(side == 0 ? before : after);
      if (!outcome.ok()) return std::nullopt;
      rounds.at(side).push_back(*outcome.timing);
    }
    ratios.push_back(rounds[1].back().score() / rounds[0].back().score());
    if (descriptor_.is_simulated()) break;  // a simulator would give the same times again
    if (ratios.size() >= kRoundsOfAnInterval &&
        (is_decided(summarize(ratios), threshold) || steady_seconds() > deadline))
      break;
  }

  Race race{median_timing(rounds[0]), median_timing(rounds[1]), summarize(ratios)};
  // B's result is derived from the paired ratio, which the medians of two separate samples would not show.
  if (race.before.cost && race.after.cost) {
    race.after.cost = *race.before.cost * race.ratio.time_ms;
  } else {
    race.after.time_ms = race.before.time_ms * race.ratio.time_ms;
    race.after.low_ms = race.before.time_ms * race.ratio.low_ms;
    race.after.high_ms = race.before.time_ms * race.ratio.high_ms;
  }
  return race;
}

}  // namespace tunefarm::app
