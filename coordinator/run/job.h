#pragma once

#include <optional>
#include <vector>

#include "common/wire/messages.pb.h"

namespace tunefarm {

enum class JobKind : uint8_t {
  kTrial,        // measures a trial for its own result
  kRepeat,       // measures again a trial that interference may have slowed
  kQualifier,    // times the contenders in turns, to choose the finalists
  kCheck,        // verifies a finalist at every size
  kRace,         // times the finalists in turns, to choose the winner
  kHealthCheck,  // measures a known good trial, to test the worker
  kVote,         // likewise, but only its time is wanted, and passing proves nothing about the worker
};

// The work of one lease.
struct Job {
  JobKind kind = JobKind::kTrial;
  std::vector<size_t> trials;
  wire::Task task;
  std::optional<double> known_good_ms;  // what a job that tests a worker should take
  std::optional<size_t> canary;         // the trial that is the task's canary

  [[nodiscard]] bool tests_worker() const { return kind == JobKind::kHealthCheck || kind == JobKind::kVote; }
  [[nodiscard]] bool is_race() const { return kind == JobKind::kQualifier || kind == JobKind::kRace; }

  // Throws MalformedRecord for an answer that does not fit the job.
  void check_answer(const wire::Answer& answer) const;
};

// Returns the outcome with each part cut to a limit, so that a worker cannot make a log entry of any size.
wire::Outcome bounded(const wire::Outcome& sent);

}  // namespace tunefarm
