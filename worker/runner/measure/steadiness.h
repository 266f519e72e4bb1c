#pragma once

#include <functional>

#include "backends/core_clock.h"
#include "worker/phases.h"
#include "worker/runner/measure/sampling.h"

namespace tunefarm {

// A clock in seconds: the real one, or a replay's virtual one.
struct Clock {
  std::function<double()> now;
  std::function<void(double)> pause;
};

// Returns the real clock, whose pauses count against no time limit.
Clock real_clock(PhaseReporter& phases);

// Times the canary, and returns its milliseconds, or nothing once it has failed.
using CanaryReader = std::function<std::optional<double>()>;

// Keeps measurements away from interference, which it detects by timing the canary. It waits and repeats
// measurements until that has cost `patience_s` seconds, and then accepts what it gets.
class Steadiness {
 public:
  // Readings above `max_ms` show interference. Without a canary, a reading or a `max_ms`, the device counts
  // as quiet.
  Steadiness(CanaryReader canary, std::optional<double> max_ms, double patience_s, Clock clock)
      : canary_(std::move(canary)), max_ms_(max_ms), patience_s_(patience_s), clock_(std::move(clock)) {}

  // Makes it excuse a slow reading by as much as the power cap holds the clock down. A card under its own
  // load is slow for good reason, and waiting would only show a pace that it cannot keep.
  void allow_for_power_cap(std::function<std::optional<CoreClock>()> core_clock) {
    core_clock_ = std::move(core_clock);
  }

  // Waits until the canary reads quiet or patience runs out. Returns the last reading, if there is one.
  std::optional<double> await_quiet();
  // Calls `measure`, and repeats it until the readings before and after it are quiet or patience runs out.
  void in_quiet(const std::function<void()>& measure);

  // Starts a new stage with the full patience. has_never_settled() judges each stage separately.
  void begin_anew();

  // Returns whether, in any stage, too many of the kept measurements may have suffered interference.
  [[nodiscard]] bool has_never_settled() const;
  // Returns the clock's time, less the time lost to interference.
  [[nodiscard]] double useful_seconds() const { return clock_.now() - lost_s_; }

 private:
  bool reads_quiet();

  CanaryReader canary_;
  std::optional<double> max_ms_;
  double patience_s_;
  Clock clock_;
  std::function<std::optional<CoreClock>()> core_clock_;
  std::optional<double> latest_ms_;
  bool was_quiet_ = false;
  double lost_s_ = 0;
  double granted_s_ = patience_s_;
  bool was_unsettled_ = false;
  size_t kept_ = 0;
  size_t disturbed_ = 0;
};

}  // namespace tunefarm
