#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/trial.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

enum class JobKind : uint8_t {
  kTrial,        // measures a trial for its own result
  kRepeat,       // measures again a trial that interference may have slowed
  kQualifier,    // times the contenders in turns, to choose the finalists
  kCheck,        // verifies a finalist at every size
  kRace,         // times the finalists in turns, to choose the winner
  kSanitize,     // runs a finalist under a sanitizer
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
};

// A worker's answer to a job. A "place" is an index into the job's trials.
struct JobResult {
  // There is either one failure, or a success for each of the job's trials.
  std::vector<Outcome> outcomes;
  size_t failed_place = 0;  // of the trial that failed, if one did
  // Set if the worker blames the problem itself. The failure is then a launch error of the first trial.
  std::optional<std::string> problem_fault;
  bool is_machine_bound = false;  // the failure may be its machine's alone
  std::optional<double> canary_ms;

  // These are for races. Without a ranking, the lowest score wins.
  std::optional<std::vector<size_t>> ranking;  // all places, the winner's first
  std::set<size_t> ties;                       // the places that could not be told from the winner's
  bool never_settled = false;

  [[nodiscard]] bool has_failed() const { return !outcomes.at(0).ok(); }
};

// Returns a duration that a worker has sent, or 0 if it is negative, not a number or absurdly long.
inline double believable_ms(double sent_ms) { return sent_ms > 0 && sent_ms < 1e12 ? sent_ms : 0; }
// Converts an outcome that a worker has sent, and cuts each of its parts to a limit.
Outcome read_outcome(const wire::Outcome& sent);
// Converts a worker's answer, and cuts each of its parts to a limit, so that a worker cannot make a log entry
// of any size. Throws MalformedRecord if it does not fit the job.
JobResult read_answer(const Job& job, const wire::Answer& answer);

}  // namespace tunefarm
