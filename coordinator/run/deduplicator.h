#pragma once

#include <map>
#include <optional>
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

  // Returns the earlier trial of which this is a duplicate. Each proposed trial must be shown once, in order.
  std::optional<size_t> find_original(size_t trial);
  // Gives the duplicate its original's result, now or once there is one. It is measured after all where that
  // result is not one to keep.
  void follow(size_t original, size_t duplicate);
  // Passes on a result that has just been logged.
  void on_measured(size_t original, const wire::Outcome& outcome);
  // Logs a finalist's check. A failure is also that of its duplicates, since a kernel that is seldom wrong
  // must not get a new chance under each name.
  void log_check(size_t trial, const wire::Outcome& outcome, bool is_reused);

 private:
  void fail_duplicates(size_t original, const wire::Outcome& outcome);

  const RunSetup& setup_;
  const TrialSource& source_;
  Journal& journal_;
  OutcomeCache& outcomes_;
  TrialQueue& queue_;
  Budget& budget_;
  std::optional<DuplicateFinder> finder_;    // only a search of a kernel has one
  std::map<std::string, size_t> originals_;  // by the hash of the program and its launches
  std::multimap<size_t, size_t> pending_;    // duplicates, by the original whose result they wait for
};

}  // namespace tunefarm
