#pragma once

#include <functional>

#include "worker/measure/sampling.h"

namespace tunefarm {

// A clock in seconds: the real one, or a replay's virtual one.
struct Clock {
  std::function<double()> now;
  std::function<void(double)> pause;
};

// Keeps measurements away from interference, which it detects by timing the canary. It waits and repeats
// measurements until that has cost `patience_s` seconds, and then accepts what it gets.
class Steadiness {
 public:
  // Readings above `max_ms` show interference. Without a canary, or if `max_ms` is 0, the device counts as
  // quiet.
  Steadiness(Stopwatch canary, double max_ms, double patience_s, Clock clock)
      : canary_(std::move(canary)), max_ms_(max_ms), patience_s_(patience_s), clock_(std::move(clock)) {}

  // Waits until the canary reads quiet or patience runs out. Returns the last reading, or 0 without a canary.
  double await_quiet();
  // Calls `measure`, and repeats it until the readings before and after it are quiet or patience runs out.
  void in_quiet(const std::function<void()>& measure);

  // Starts a new stage with the full patience. has_never_settled() judges each stage separately.
  void begin_anew();

  // Returns whether, in any stage, over a third of the kept measurements may have suffered interference.
  [[nodiscard]] bool has_never_settled() const { return was_unsettled_ || 3 * disturbed_ > kept_; }
  // Returns the clock's time, less the time lost to interference.
  [[nodiscard]] double useful_seconds() const { return clock_.now() - lost_s_; }

 private:
  bool reads_quiet();

  Stopwatch canary_;
  double max_ms_;
  double patience_s_;
  Clock clock_;
  double latest_ms_ = 0;
  bool was_quiet_ = false;
  double lost_s_ = 0;
  double granted_s_ = patience_s_;
  bool was_unsettled_ = false;
  size_t kept_ = 0;
  size_t disturbed_ = 0;
};

}  // namespace tunefarm
