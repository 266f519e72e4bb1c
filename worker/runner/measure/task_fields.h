#pragma once

#include <optional>

#include "common/wire/messages.pb.h"

// These read the fields of a task in which a zero has a meaning of its own.
namespace tunefarm {

// The time that a trial must be able to beat to be worth more samples.
struct Cutoff {
  double ms;
  // A health check asks only whether the variant works, so any time is past its cut-off.
  bool is_health_check;
};

inline std::optional<Cutoff> cutoff_of(const wire::Task& task) {
  if (!task.has_cutoff_ms()) return std::nullopt;
  return Cutoff{.ms = task.cutoff_ms(), .is_health_check = task.cutoff_ms() == 0};
}

// Returns whether the task is a qualifying round, which ends when `places()` racers are left.
inline bool is_qualifying_round(const wire::Task& task) { return task.places() > 0; }

// Returns whether a check may leave out the derived sizes and the other ranges of inputs, as the variant has
// met those for another tuned size.
inline bool is_short_check(const wire::Task& task) { return task.has_size_condition(); }

// Returns the canary's longest time on a quiet device, if that is known.
inline std::optional<double> max_quiet_ms_of(const wire::Task& task) {
  return task.canary().max_ms() != 0 ? std::optional(task.canary().max_ms()) : std::nullopt;
}

}  // namespace tunefarm
