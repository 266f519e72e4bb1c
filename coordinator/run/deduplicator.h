#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "coordinator/run/outcome_cache.h"
#include "coordinator/run/trial_queue.h"
#include "problem/duplicates.h"

namespace tunefarm {

// Has each program measured once. Two trials are duplicates where they give the same program and launches at
// every size that is checked; the earliest is the original, and the others take its result.
class Deduplicator {
 public:
  Deduplicator(const RunSetup& setup, const TrialSource& source, Journal& journal, OutcomeCache& outcomes,
               TrialQueue& queue, Budget& budget);

  // Records the trial's program, and returns the earlier trial of which it is a duplicate. Each proposed
  // trial must be added once, in order.
  std::optional<size_t> add_trial(size_t trial);
  [[nodiscard]] bool is_duplicate(size_t trial) const { return duplicates_.contains(trial); }
  // Returns the trial itself unless it is a duplicate.
  [[nodiscard]] size_t original_of(size_t trial) const {
    return is_duplicate(trial) ? duplicates_.at(trial) : trial;
  }
  // Gives the duplicate its original's result, now or once there is one. It is measured after all where that
  // result is not one to keep.
  void follow(size_t original, size_t duplicate);
  // Passes on a result that has just been logged.
  void on_measured(size_t original, const TrialResult& result);
  // Logs a finalist's check. A failure is also that of its duplicates, since a kernel that is seldom wrong
  // must not get a new chance under each name.
  void log_check(size_t trial, const TrialResult& result, bool is_reused);
  // Likewise, for a sanitizer's outcome.
  void log_sanitizing(size_t trial, const Outcome& outcome, bool is_reused);
  // Replaces the result of a trial and of its duplicates, in the log and in the store.
  void log_correction(size_t trial, const Outcome& outcome);

 private:
  void give_result(size_t original, size_t duplicate);
  void log_copy(size_t original, size_t duplicate, Outcome outcome);
  void fail_duplicates(size_t original, const TrialResult& result);

  const RunSetup& setup_;
  const TrialSource& source_;
  Journal& journal_;
  OutcomeCache& outcomes_;
  TrialQueue& queue_;
  Budget& budget_;
  std::optional<DuplicateFinder> finder_;    // only a search of a kernel has one
  std::map<std::string, size_t> originals_;  // by the hash of the program and its launches
  std::map<size_t, size_t> duplicates_;      // each with its original
  std::multimap<size_t, size_t> pending_;    // duplicates, by the original whose result they wait for
};

}  // namespace tunefarm
