#pragma once

#include <string>

#include "common/random.h"
#include "worker/runner/measure/steadiness.h"

namespace tunefarm {

// The noise that a replay device adds to its recorded times. It has a virtual clock, on which each sample
// takes a hundredth of a second.
class Noise {
 public:
  // Parses settings such as "jitter=0.05,spells=0.3,seed=1". Throws InputError if they are invalid.
  explicit Noise(const std::string& settings);

  // Returns the time with noise applied, and advances the virtual clock.
  double sample(double true_ms);
  [[nodiscard]] uint64_t samples() const { return samples_; }
  Clock clock();

 private:
  void tick();

  double jitter_ = 0;        // a sample's relative standard deviation
  double interference_ = 0;  // the relative slowdown during interference
  double drift_ = 0;         // the relative slowdown added by each 1,000 samples
  double slow_ = 0;          // the constant relative slowdown
  Random random_{0};
  bool has_interference_ = false;
  uint64_t ticks_ = 0;
  uint64_t samples_ = 0;
};

}  // namespace tunefarm
