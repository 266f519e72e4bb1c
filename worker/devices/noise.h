#pragma once

#include <string>

#include "common/random.h"
#include "worker/measure/steadiness.h"

namespace tunefarm {

// What a replay device adds to its recorded times. By its own clock, each sample takes a hundredth of a
// second.
class Noise {
 public:
  // "jitter=0.05,spells=0.3,seed=1". Throws InputError.
  explicit Noise(const std::string& settings);

  double sample(double true_ms);
  [[nodiscard]] uint64_t samples() const { return samples_; }
  Clock clock();

 private:
  void tick();

  double jitter_ = 0;  // a sample's standard deviation, as a share
  double spells_ = 0;  // the share by which it is slower in a spell
  double drift_ = 0;   // and after each 1,000 samples
  double slow_ = 0;    // and always
  Random random_{0};
  bool is_in_spell_ = false;
  uint64_t ticks_ = 0;
  uint64_t samples_ = 0;
};

}  // namespace tunefarm
