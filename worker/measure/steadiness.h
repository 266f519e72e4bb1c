#pragma once

#include <functional>

#include "worker/measure/sampling.h"

namespace tunefarm {

// Real seconds, or a replay's.
struct Clock {
  std::function<double()> now;
  std::function<void(double)> pause;
};

// Keeps timing out of a device's slow spells, which the canary shows, for as long as its patience lasts.
class Steadiness {
 public:
  // Readings above `max_ms` are slow. Without a canary, or with 0, the device passes for steady.
  Steadiness(Stopwatch canary, double max_ms, double patience_s, Clock clock)
      : canary_(std::move(canary)), max_ms_(max_ms), patience_s_(patience_s), clock_(std::move(clock)) {}

  // Returns the reading with which the wait ended, or 0.
  double await_quiet();
  // Has `measure` called, and again until the readings before and after it are quiet.
  void in_quiet(const std::function<void()>& measure);

  // What follows has as much patience again, and must settle by itself.
  void begin_anew();

  // Whether much of what was kept may be of slow spells.
  [[nodiscard]] bool has_never_settled() const { return was_unsettled_ || 3 * disturbed_ > kept_; }
  // The clock, less the time that slow spells have cost.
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
