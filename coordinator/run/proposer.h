#pragma once

#include <string>
#include <vector>

#include "coordinator/run/deduplicator.h"
#include "coordinator/run/worker_pool.h"

namespace tunefarm {

// Takes trials from the source as the budget allows, and as workers need them. A trial whose result is
// already known is logged at once; any other goes to the queue.
class Proposer {
 public:
  Proposer(const RunSetup& setup, TrialSource& source, Journal& journal, const OutcomeCache& outcomes,
           Deduplicator& duplicates, TrialQueue& queue, const Budget& budget, const WorkerPool& workers)
      : setup_(setup),
        source_(source),
        journal_(journal),
        outcomes_(outcomes),
        duplicates_(duplicates),
        queue_(queue),
        budget_(budget),
        workers_(workers) {}

  // Returns whether another trial should be proposed. It stays one trial ahead of the workers, and no more,
  // so that a time budget leaves little unused.
  [[nodiscard]] bool wants_a_trial() const;
  // Returns false where nothing can be proposed now.
  bool propose_next();

  [[nodiscard]] bool has_trial_to_lease() const;
  // Returns whether every trial that the budget allows has its result.
  [[nodiscard]] bool is_done() const;

  // Returns the waiting trial that the worker should measure, then up to `lookahead` that it may compile
  // meanwhile. has_trial_to_lease() must be true. The order of the search does not depend on this.
  std::vector<size_t> choose_trials(const std::string& worker, size_t lookahead);
  // Counts a trial that a worker has measured, for the estimate of how many more a time budget allows.
  void count_measurement() { ++measurements_; }

 private:
  [[nodiscard]] bool within_budget(size_t trial) const;
  void admit(size_t trial);
  [[nodiscard]] size_t room_to_look_ahead() const;

  const RunSetup& setup_;
  TrialSource& source_;
  Journal& journal_;
  const OutcomeCache& outcomes_;
  Deduplicator& duplicates_;
  TrialQueue& queue_;
  const Budget& budget_;
  const WorkerPool& workers_;
  bool is_source_exhausted_ = false;
  size_t measurements_ = 0;  // since the run was made or resumed
};

}  // namespace tunefarm
