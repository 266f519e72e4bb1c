#pragma once

#include <functional>

#include "common/trial.h"
#include "common/value.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

using Phase = wire::FromRunner::Phase;

// Returns the time limit for filling buffers and running the reference. It is generous, as a plain reference
// is slow by design.
double preparation_limit_s(const TimeLimits& limits);

// Tells a runner's supervisor what the runner is about to do, and how long that may take.
class PhaseReporter {
 public:
  // A phase is announced at most this often, so that the supervisor sleeps while short kernels are timed.
  static constexpr double kRepeatSeconds = 0.1;

  PhaseReporter(const TimeLimits& limits, std::function<void(const Phase&)> send)
      : limits_(limits), send_(std::move(send)) {}

  [[nodiscard]] const TimeLimits& limits() const { return limits_; }
  // Sets which of the task's configurations, and which size, the next phases belong to. With an
  // `optional_case`, the loss of the runner in them does not end the task; see Task::lost_cases.
  void set_subject(size_t config, const Sizes& sizes, const std::optional<std::string>& optional_case = {});
  [[nodiscard]] bool is_in_optional_case() const { return phase_.has_optional_case(); }
  // Returns the time limit of the reference, which is lower where the task can do without it.
  [[nodiscard]] double reference_limit_s() const {
    return is_in_optional_case() ? limits_.compile_s + limits_.launch_s : preparation_limit_s(limits_);
  }
  // Announces a phase with its time limit. The limit of LAUNCHING is multiplied by `launches`.
  void enter(Phase::Kind kind, size_t launches = 1);
  // Announces a phase that a replay sleeps through. It has no limit, so that a delay changes no result.
  // `compiled_ms` is how much of a recorded compile has passed.
  void enter_replayed(Phase::Kind kind, std::optional<double> compiled_ms = std::nullopt);

 private:
  TimeLimits limits_;
  std::function<void(const Phase&)> send_;
  Phase phase_;
  double announced_at_ = 0;
};

// Returns the outcome of a phase that passed its limit.
Outcome timed_out(Phase::Kind kind, const TimeLimits& limits);

}  // namespace tunefarm
