#include "worker/measure/sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/accelerator.h"
#include "common/statistics.h"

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
  constexpr double kLuck = 0.2;  // by which the fastest of n samples may yet be beaten, times n
  const double fastest = std::ranges::min(samples);
  if (samples.size() == 1) return fastest > kLongLaunchMs && fastest > kHopelessFactor * cutoff_ms;
  return fastest > (1 + kLuck / static_cast<double>(samples.size())) * cutoff_ms;
}

// Returns whether sampling can stop. The bar is low: a trial need only find the close runners-up, as the
// finals tell them apart.
bool is_known_well_enough(const std::vector<double>& samples) {
  constexpr size_t kMaxSamples = 5;
  constexpr double kMaxMs = 200;
  constexpr double kTightFactor = 1.03;
  const auto [fastest, slowest] = std::ranges::minmax(samples);
  return samples.size() == kMaxSamples || (samples.size() >= 3 && slowest < kTightFactor * fastest) ||
         (samples.size() >= 2 && std::reduce(samples.begin(), samples.end()) > kMaxMs);
}

}  // namespace

double Retakes::operator()() {
  constexpr int kMaxRetakes = 4;
  constexpr double kFirstPauseSeconds = 0.05;
  double milliseconds = launch_();
  for (; is_throttled_(); milliseconds = launch_()) {
    if (retaken_ == kMaxRetakes) {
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

double sample_batch(const Stopwatch& launch, double tick_ms) {
  constexpr size_t kUsualBatch = 9;
  constexpr size_t kLargestBatch = 256;
  constexpr double kEnoughMs = 2;
  constexpr double kEnoughTicks = 50;
  std::vector<double> times;
  double total_ms = 0;
  while ((times.size() < kUsualBatch && total_ms < kEnoughMs) ||
         (times.size() < kLargestBatch && total_ms <= kEnoughTicks * tick_ms)) {
    total_ms += times.emplace_back(believable(launch()));
  }
  if (total_ms == 0) {
    throw VariantFailure(Status::kLaunchError,
                         "the device measured no time: nothing was launched, or its clock is too coarse");
  }
  // A coarse clock rounds up as often as it rounds down, which a median would not show.
  const double median_ms = median_of(times);
  return median_ms > kEnoughTicks * tick_ms ? median_ms : total_ms / static_cast<double>(times.size());
}

double sample_warm(const Stopwatch& launch, double tick_ms) {
  const double first_ms = believable(launch());
  return first_ms > kLongLaunchMs ? first_ms : sample_batch(launch, tick_ms);
}

Outcome sample_trial(const Stopwatch& sample, std::optional<double> cutoff_ms,
                     std::optional<double> first_ms) {
  constexpr int kMaxWarmUps = 8;
  std::vector<double> samples{first_ms ? believable(*first_ms) : sample()};
  Outcome outcome;
  for (int warm_ups = 0; !is_known_well_enough(samples);) {
    if (cutoff_ms && cannot_win(samples, *cutoff_ms) && (samples.size() > 1 || warm_ups == 0)) {
      outcome.cutoff_ms = cutoff_ms;
      break;
    }
    const double next_ms = sample();
    // A sample far faster than all before it shows that those were warm-up or disturbed, so they are dropped.
    if (kDisturbedFactor * next_ms < std::ranges::min(samples) && warm_ups < kMaxWarmUps) {
      ++warm_ups;
      samples.clear();
    }
    samples.push_back(next_ms);
  }
  outcome.timing = summarize(std::move(samples));
  return outcome;
}

}  // namespace tunefarm
