#pragma once

#include <functional>

#include "common/trial.h"
#include "common/value.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

using Phase = wire::FromRunner::Phase;

// How a runner tells its worker what it is about to do, and how long that may take.
class PhaseReporter {
 public:
  // A phase is announced at most this often, so that the worker sleeps while short kernels are timed.
  static constexpr double kRepeatSeconds = 0.1;

  PhaseReporter(const TimeLimits& limits, std::function<void(const Phase&)> send)
      : limits_(limits), send_(std::move(send)) {}

  [[nodiscard]] const TimeLimits& limits() const { return limits_; }
  // Which of the task's configurations, and which size, the next phases belong to.
  void set_subject(size_t config, const Sizes& sizes);
  void enter(Phase::Kind kind, size_t launches = 1);

 private:
  TimeLimits limits_;
  std::function<void(const Phase&)> send_;
  Phase phase_;
  double announced_at_ = 0;
};

// Filling buffers and running the reference get this long. A plain reference is slow by design.
double preparation_limit_s(const TimeLimits& limits);
// The outcome of a phase that passed its limit.
Outcome timed_out(Phase::Kind kind, const TimeLimits& limits);

}  // namespace tunefarm
