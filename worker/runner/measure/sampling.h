#pragma once

#include <functional>
#include <optional>

#include "common/trial.h"

// These decide how many launches make up a trial's time. They throw VariantFailure for a time that is
// negative or not finite, or if no time at all was measured.
namespace tunefarm {

// Returns the milliseconds of one launch, or of one sample.
using Stopwatch = std::function<double()>;

// A stopwatch that repeats a launch, with exponential back-off, while the device is throttled. It repeats
// only a few times in its life, and then keeps throttled samples.
class Retakes {
 public:
  Retakes(Stopwatch launch, std::function<bool()> is_throttled, std::function<void(double)> pause)
      : launch_(std::move(launch)), is_throttled_(std::move(is_throttled)), pause_(std::move(pause)) {}

  double operator()();
  // Returns the counts "retaken_samples" and "throttled_samples", or nothing if no launch was repeated.
  [[nodiscard]] Sizes counts() const;

 private:
  Stopwatch launch_;
  std::function<bool()> is_throttled_;
  std::function<void(double)> pause_;  // for so many seconds
  int retaken_ = 0;
  int kept_ = 0;
};

// Returns one sample: the time of one launch, or the median of a batch of brief ones. Launches that are too
// brief for a clock with a resolution of `tick_ms` get a larger batch, and its mean.
double sample_batch(const Stopwatch& launch, std::optional<double> tick_ms);
// Like sample_batch(), but first warms the caches with one launch. A long launch is itself the sample.
double sample_warm(const Stopwatch& launch, std::optional<double> tick_ms);

// Samples a trial until its time is known well enough or it cannot beat `cutoff_ms`, and returns its
// first-stage outcome. The outcome records the cut-off if that ended it. `first_ms` is a sample that was
// taken already.
Outcome sample_trial(const Stopwatch& sample, std::optional<double> cutoff_ms,
                     std::optional<double> first_ms = {});
// Takes so many samples, counting `first_ms`, however well they agree.
Outcome sample_exactly(const Stopwatch& sample, size_t count, std::optional<double> first_ms);

}  // namespace tunefarm
