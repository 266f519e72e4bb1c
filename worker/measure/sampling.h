#pragma once

#include <functional>
#include <optional>

#include "common/trial.h"

// How many launches a trial's time is made of. Whatever meets a time that is negative or not finite, or no
// time at all, throws VariantFailure.
namespace tunefarm {

// Returns the milliseconds of one launch, or of one sample.
using Stopwatch = std::function<double()>;

// From here on, a launch needs none before it to warm up, and is worth saving.
constexpr double kLongLaunchMs = 20;

// Launches again, after a pause, while the device is throttled; but only a few times in all.
class Retakes {
 public:
  Retakes(Stopwatch launch, std::function<bool()> is_throttled, std::function<void(double)> pause)
      : launch_(std::move(launch)), is_throttled_(std::move(is_throttled)), pause_(std::move(pause)) {}

  double operator()();
  // "retaken_samples" and "throttled_samples", where there were any.
  [[nodiscard]] Sizes counts() const;

 private:
  Stopwatch launch_;
  std::function<bool()> is_throttled_;
  std::function<void(double)> pause_;  // for so many seconds
  int retaken_ = 0;
  int kept_ = 0;
};

// One sample: a launch, or a batch of those that are brief, or too brief for a clock that moves by `tick_ms`.
double sample_batch(const Stopwatch& launch, double tick_ms);
// The same after other work has had the caches.
double sample_warm(const Stopwatch& launch, double tick_ms);

// A trial's first-stage outcome. It is marked with the cut-off where that ended it. `first_ms` is a sample
// that was taken already.
Outcome sample_trial(const Stopwatch& sample, std::optional<double> cutoff_ms,
                     std::optional<double> first_ms = {});

}  // namespace tunefarm
