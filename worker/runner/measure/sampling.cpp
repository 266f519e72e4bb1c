#include "worker/runner/measure/sampling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/accelerator.h"
#include "common/statistics.h"
#include "worker/runner/measure/policy.h"

namespace tunefarm {
namespace {

// Returns the time unchanged. Throws VariantFailure if it is negative or not finite.
double believable(double milliseconds) {
  if (milliseconds >= 0 && std::isfinite(milliseconds)) return milliseconds;
  throw VariantFailure(Status::kLaunchError,
                       fmt::format("the device's clock gave a time of {} ms", milliseconds));
}

// Returns whether even the fastest sample is too far above the cut-off. The margin shrinks with more samples.
bool cannot_win(const std::vector<double>& samples, double cutoff_ms) {
  const double fastest = std::ranges::min(samples);
  if (samples.size() == 1)
    return fastest > kMeasuringPolicy.batch.long_launch_ms && fastest > kHopelessFactor * cutoff_ms;
  return fastest > (1 + kMeasuringPolicy.trial.luck_margin / static_cast<double>(samples.size())) * cutoff_ms;
}

// Returns whether sampling can stop: there are enough samples, they agree, or they have taken long enough.
bool is_known_well_enough(const std::vector<double>& samples) {
  const MeasuringPolicy::Trial& policy = kMeasuringPolicy.trial;
  const auto [fastest, slowest] = std::ranges::minmax(samples);
  const bool is_tight = samples.size() >= policy.min_tight_samples && slowest < policy.tight_factor * fastest;
  const bool is_long = samples.size() >= policy.min_long_samples &&
                       std::reduce(samples.begin(), samples.end()) > policy.max_total_ms;
  return samples.size() == policy.max_samples || is_tight || is_long;
}

}  // namespace

double Retakes::operator()() {
  double milliseconds = launch_();
  for (; is_throttled_(); milliseconds = launch_()) {
    if (retaken_ == kMeasuringPolicy.throttling.max_retakes) {
      ++kept_;
      break;
    }
    pause_(std::ldexp(kMeasuringPolicy.throttling.first_pause_s, retaken_++));
  }
  return milliseconds;
}

Sizes Retakes::counts() const {
  if (retaken_ == 0) return {};
  return {{"retaken_samples", retaken_}, {"throttled_samples", kept_}};
}

double sample_batch(const Stopwatch& launch, std::optional<double> tick_ms) {
  const MeasuringPolicy::Batch& policy = kMeasuringPolicy.batch;
  // Where the resolution is unknown, only a time of nothing is too brief for the clock.
  const double too_brief_ms = tick_ms ? policy.enough_ticks * *tick_ms : 0;
  std::vector<double> times;
  double total_ms = 0;
  while ((times.size() < policy.usual_launches && total_ms < policy.enough_ms) ||
         (times.size() < policy.max_launches && total_ms <= too_brief_ms)) {
    total_ms += times.emplace_back(believable(launch()));
  }
  if (total_ms == 0) {
    throw VariantFailure(Status::kLaunchError,
                         "the device measured no time: nothing was launched, or its clock is too coarse");
  }
  // A coarse clock rounds up as often as it rounds down, which a median would not show.
  const double median_ms = median_of(times);
  return median_ms > too_brief_ms ? median_ms : total_ms / static_cast<double>(times.size());
}

double sample_warm(const Stopwatch& launch, std::optional<double> tick_ms) {
  const double first_ms = believable(launch());
  return first_ms > kMeasuringPolicy.batch.long_launch_ms ? first_ms : sample_batch(launch, tick_ms);
}

Outcome sample_trial(const Stopwatch& sample, std::optional<double> cutoff_ms,
                     std::optional<double> first_ms) {
  std::vector<double> samples{first_ms ? believable(*first_ms) : sample()};
  Outcome outcome;
  for (int warm_ups = 0; !is_known_well_enough(samples);) {
    if (cutoff_ms && cannot_win(samples, *cutoff_ms) && (samples.size() > 1 || warm_ups == 0)) {
      outcome.cutoff_ms = cutoff_ms;
      break;
    }
    const double next_ms = sample();
    // A sample far faster than all before it shows that those were warm-up or disturbed, so they are dropped.
    if (kDisturbedFactor * next_ms < std::ranges::min(samples) &&
        warm_ups < kMeasuringPolicy.trial.max_warm_ups) {
      ++warm_ups;
      samples.clear();
    }
    samples.push_back(next_ms);
  }
  outcome.timing = summarize(std::move(samples));
  return outcome;
}

Outcome sample_exactly(const Stopwatch& sample, size_t count, std::optional<double> first_ms) {
  std::vector<double> samples;
  if (first_ms) samples.push_back(believable(*first_ms));
  while (samples.size() < count) samples.push_back(sample());
  return {.timing = summarize(std::move(samples))};
}

}  // namespace tunefarm
