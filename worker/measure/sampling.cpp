#include "worker/measure/sampling.h"

#include <cmath>

namespace tunefarm {

double Retakes::operator()() {
  constexpr int kMostRetakes = 4;
  constexpr double kFirstPauseSeconds = 0.05;
  double milliseconds = launch_();
  for (; is_throttled_(); milliseconds = launch_()) {
    if (retaken_ == kMostRetakes) {
      ++kept_;
      break;
    }
    pause_(std::ldexp(kFirstPauseSeconds, retaken_++));
  }
  return milliseconds;
}

Sizes Retakes::counts() const {
  if (retaken_ == 0) return {};
  return {{"retaken_samples", retaken_}, {"throttled_samples", kept_}};
}

Outcome outcome_of(std::vector<double> samples_ms) {
  Outcome outcome;
  outcome.timing = summarize(std::move(samples_ms));
  if (outcome.timing->time_ms > 0 && std::isfinite(outcome.timing->time_ms)) return outcome;
  return failure(Status::kLaunchError,
                 "the device measured no time: nothing was launched, or its clock is too coarse");
}

Outcome sample_trial(const std::function<double()>& launch, std::optional<double> cutoff_ms) {
  constexpr double kWorthCuttingMs = 20;
  const double warm_up_ms = launch();
  if (cutoff_ms && warm_up_ms > kSlowFactor * *cutoff_ms && warm_up_ms > kWorthCuttingMs) {
    Outcome outcome = outcome_of({warm_up_ms});
    if (outcome.ok()) outcome.cutoff_ms = cutoff_ms;
    return outcome;
  }
  std::vector<double> samples;
  double total_ms = 0;
  const auto enough = [&](size_t count, double ms) { return samples.size() >= count && total_ms >= ms; };
  while (samples.size() < 31 && !enough(7, 50) && !enough(3, 500)) total_ms += samples.emplace_back(launch());
  return outcome_of(std::move(samples));
}

double sample_turn(const std::function<double()>& launch) {
  constexpr double kNeedsNoWarmUpMs = 200;
  const double warm_up_ms = launch();
  if (warm_up_ms > kNeedsNoWarmUpMs) return warm_up_ms;
  std::vector<double> samples;
  double total_ms = 0;
  while (samples.size() < 9 && total_ms < 5) total_ms += samples.emplace_back(launch());
  return summarize(std::move(samples)).time_ms;
}

bool race_is_over(size_t rounds, double seconds) {
  return rounds >= 21 || (rounds >= 7 && seconds > 3) || (rounds >= 3 && seconds > 20);
}

}  // namespace tunefarm
