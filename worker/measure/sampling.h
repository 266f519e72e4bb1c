#pragma once

#include <functional>
#include <optional>

#include "common/trial.h"

// How many launches a time is made of. `launch` runs the variant once and returns its milliseconds.
namespace tunefarm {

// Launches again, after a pause, while the device is throttled; but only a few times in all.
class Retakes {
 public:
  Retakes(std::function<double()> launch, std::function<bool()> is_throttled,
          std::function<void(double)> pause)
      : launch_(std::move(launch)), is_throttled_(std::move(is_throttled)), pause_(std::move(pause)) {}

  double operator()();
  // "retaken_samples" and "throttled_samples", where there were any.
  [[nodiscard]] Sizes counts() const;

 private:
  std::function<double()> launch_;
  std::function<bool()> is_throttled_;
  std::function<void(double)> pause_;  // for so many seconds
  int retaken_ = 0;
  int kept_ = 0;
};

// A trial's first-stage outcome: one launch to warm up, then samples. Where that launch is long, and far
// slower than the cut-off, it is the only sample.
Outcome sample_trial(const std::function<double()>& launch, std::optional<double> cutoff_ms);

// One turn in a race: the median of a few launches, after one to warm up.
double sample_turn(const std::function<double()>& launch);
bool race_is_over(size_t rounds, double seconds);

// Ok with the samples' summary, or a failure where the device's clock gave no positive time.
Outcome outcome_of(std::vector<double> samples_ms);

}  // namespace tunefarm
