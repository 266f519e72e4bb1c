#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "coordinator/run/worker_health.h"

namespace tunefarm {

// What follows a run's trials, and chooses its winner; docs/measuring.md gives the rules. The phase is worked
// out anew from the log at each step, so a finalist that fails simply sends the run back to an earlier one.
class Finals {
 public:
  enum class Phase : uint8_t {
    kNotBegun,    // trials are still being measured
    kRepeats,     // trials that interference may have slowed are measured again
    kQualifier,   // where noise leaves more contenders than places, they race for the places
    kChecks,      // each finalist is verified at every size
    kRace,        // the finalists and the baseline are timed in turns
    kSanitizing,  // the winner runs under a sanitizer; some racers do before the race
    kLastChecks,  // each worker passes a last health check
    kFinished,    // the standings are final; no phase follows
  };

  Finals(const RunSetup& setup, const TrialSource& source, Journal& journal, const JobFactory& jobs,
         OutcomeCache& outcomes, Deduplicator& duplicates, WorkerHealth& health, const Budget& budget)
      : setup_(setup),
        source_(source),
        journal_(journal),
        results_(journal.results()),
        jobs_(jobs),
        outcomes_(outcomes),
        duplicates_(duplicates),
        health_(health),
        budget_(budget) {}

  [[nodiscard]] Phase phase() const { return phase_; }
  // Returns whether some worker could be given a job.
  [[nodiscard]] bool has_work() const { return !due_.empty() || phase_ == Phase::kLastChecks; }
  // Returns whether the finalists have raced since the run was made or resumed.
  [[nodiscard]] bool has_raced() const { return has_raced_; }

  // Works out the phase, and its trials that need a worker. Returns true where it has added to the log
  // instead, and must be called again.
  bool advance(bool are_trials_done);

  std::optional<Job> take_job(const std::string& worker);
  void release(const Job& job);
  // Logs a race or a qualifying round, and corrects the trials' times that it has shown to be false.
  void log_race(const Job& job, const JobResult& result, const std::string& worker, double now);
  // Shares a check that has passed with the campaign's other sizes, or adds to it what they have shared.
  void share_check(size_t trial, CheckRecord& check, const std::string& worker);
  // Logs and stores a sanitizer's answer. Only a finding fails the trial, and nothing is tried again.
  void log_sanitizing(size_t trial, const Outcome& answer, const std::string& worker);
  // Has another worker try a race that failed on this one.
  void note_failed_race(const std::string& worker) { failed_racer_ = worker; }

 private:
  bool finish(const std::optional<std::string>& suspicion);
  bool exclude_a_wrong_racer();
  bool enter_repeats_or_qualifier();
  bool reuse_or_queue_checks(const std::vector<size_t>& racers);
  bool reuse_a_sanitizing(const std::vector<size_t>& racers);
  bool take_shared_sanitizing(size_t trial);
  bool enter_sanitizing(const std::vector<size_t>& racers);
  void correct_time(size_t trial, const Timing& raced, const std::string& worker);
  [[nodiscard]] bool may_race_on(const std::string& worker) const;
  Job lease_check(size_t trial, const std::string& worker);
  [[nodiscard]] double race_seconds(double share) const;
  Job lease_race(const std::string& worker);

  const RunSetup& setup_;
  const TrialSource& source_;
  Journal& journal_;
  const RunLog& results_;
  const JobFactory& jobs_;
  OutcomeCache& outcomes_;
  Deduplicator& duplicates_;
  WorkerHealth& health_;
  const Budget& budget_;

  Phase phase_ = Phase::kNotBegun;
  std::vector<size_t> due_;  // the phase's trials that need a worker
  // What is leased:
  std::set<size_t> repeating_;
  std::set<size_t> checking_;
  std::set<size_t> sanitizing_;
  bool is_racing_ = false;
  // By trial, the shared check on which its latest check relies, if there is one.
  std::map<size_t, std::optional<CheckRecord>> relied_on_;

  // These hold the finalists for whose check, or sanitizer's outcome, the store has been asked.
  std::set<size_t> checks_looked_up_;
  std::set<size_t> sanitizings_looked_up_;
  std::set<size_t> once_hazardous_;  // in a fresh run, the finalists that a sanitizer has failed before
  std::optional<std::string> failed_racer_;
  bool has_raced_ = false;
};

}  // namespace tunefarm
