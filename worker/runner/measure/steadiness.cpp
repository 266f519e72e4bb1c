#include "worker/runner/measure/steadiness.h"

#include <algorithm>
#include <thread>

#include "common/system.h"
#include "worker/runner/measure/policy.h"

namespace tunefarm {

Clock real_clock(PhaseReporter& phases) {
  return {steady_seconds, [&phases](double seconds) {
            phases.enter(Phase::WAITING);
            std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
          }};
}

bool Steadiness::reads_quiet() {
  latest_ms_ = canary_();
  if (!max_ms_ || !latest_ms_) return was_quiet_ = true;
  const std::optional<CoreClock> core_clock = core_clock_ ? core_clock_() : std::nullopt;
  return was_quiet_ = *latest_ms_ <= *max_ms_ * (core_clock ? core_clock->capped_by : 1);
}

// Pauses grow exponentially. The first has length zero, as one slow reading may be chance.
std::optional<double> Steadiness::await_quiet() {
  const MeasuringPolicy::Interference& policy = kMeasuringPolicy.interference;
  if (!canary_) return std::nullopt;
  for (double pause_s = 0; !was_quiet_;) {
    const double start = clock_.now();
    if (reads_quiet() || lost_s_ >= patience_s_) break;
    clock_.pause(std::min(pause_s, patience_s_ - lost_s_));
    pause_s = std::clamp(2 * pause_s, policy.first_pause_s, policy.max_pause_s);
    lost_s_ += clock_.now() - start;
  }
  return latest_ms_;
}

void Steadiness::begin_anew() {
  was_unsettled_ = has_never_settled();
  kept_ = disturbed_ = 0;
  patience_s_ = lost_s_ + granted_s_;
}

bool Steadiness::has_never_settled() const {
  return was_unsettled_ || kMeasuringPolicy.interference.unsettled_one_in * disturbed_ > kept_;
}

void Steadiness::in_quiet(const std::function<void()>& measure) {
  if (!canary_ || !max_ms_) return measure();
  while (true) {
    if (lost_s_ < patience_s_) await_quiet();
    const double start = clock_.now();
    measure();
    if (reads_quiet() || lost_s_ >= patience_s_) break;
    lost_s_ += clock_.now() - start;
  }
  ++kept_;
  if (!was_quiet_) ++disturbed_;
}

}  // namespace tunefarm
