#pragma once

#include <functional>
#include <string>
#include <vector>

#include "coordinator/run/deduplicator.h"
#include "coordinator/run/worker_pool.h"

namespace tunefarm {

// Sees the trials that a source has proposed on to their workers. A trial whose result is already known is
// logged at once; any other waits in the queue, for as long as the budget allows it.
class TrialDispatcher {
 public:
  // Says whether a worker should take a waiting trial now.
  using Filter = std::function<bool(size_t trial)>;

  TrialDispatcher(const RunSetup& setup, const TrialSource& source, Journal& journal,
                  const OutcomeCache& outcomes, Deduplicator& duplicates, TrialQueue& queue,
                  const Budget& budget, const WorkerPool& workers)
      : setup_(setup),
        source_(source),
        journal_(journal),
        outcomes_(outcomes),
        duplicates_(duplicates),
        queue_(queue),
        budget_(budget),
        workers_(workers) {}

  // Takes in the source's next trial. Returns false if it has taken in all that were proposed.
  bool admit_next();

  // Returns whether the budget allows a proposed trial to be measured.
  [[nodiscard]] bool is_allowed(size_t trial) const;
  // Returns the waiting trials that are allowed, the earliest first.
  [[nodiscard]] std::vector<size_t> leasable() const;
  [[nodiscard]] bool has_trial_to_lease() const;
  // Returns whether some trial has yet to get its result, and will.
  [[nodiscard]] bool has_open_trials() const;

  // Returns the waiting trial that the worker should measure, then up to its lookahead that its runner may
  // build along. Returns none if the filter passes none. What a search proposes does not depend on this.
  [[nodiscard]] std::vector<size_t> choose_trials(const WorkerTraits& worker, const Filter& is_ready) const;

 private:
  [[nodiscard]] bool is_leasable(size_t trial) const { return trial < admitted_ && is_allowed(trial); }

  const RunSetup& setup_;
  const TrialSource& source_;
  Journal& journal_;
  const OutcomeCache& outcomes_;
  Deduplicator& duplicates_;
  TrialQueue& queue_;
  const Budget& budget_;
  const WorkerPool& workers_;

  size_t admitted_ = 0;
};

}  // namespace tunefarm
