#include "coordinator/run/trial_queue.h"

#include "common/invariant.h"

namespace tunefarm {

TrialQueue::TrialQueue(const Journal& journal)
    : history_(journal.history()), begun_(journal.results().extent()) {
  for (const size_t trial : journal.results().voided()) enqueue(trial);
}

TrialState TrialQueue::state(size_t trial) const {
  if (leased_.contains(trial)) return TrialState::kLeased;
  if (waiting_.contains(trial)) return TrialState::kWaiting;
  return retrying_.contains(trial) ? TrialState::kRetrying : TrialState::kIdle;
}

void TrialQueue::enqueue(size_t trial) {
  if (state(trial) != TrialState::kIdle) return;
  (history_.retries(trial).empty() ? waiting_ : retrying_).insert(trial);
}

void TrialQueue::lease(size_t trial) {
  ensure(waiting_.erase(trial) + retrying_.erase(trial) == 1, "a trial needs a worker before it is leased");
  promises_.erase(trial);
  leased_.emplace(trial, 0);
  mark_begun(trial);
}

void TrialQueue::release(size_t trial) {
  ensure(leased_.erase(trial) == 1, "a trial is leased before it is released");
}

void TrialQueue::promise(size_t trial, const std::string& worker) {
  ensure(state(trial) == TrialState::kWaiting, "only a waiting trial is promised");
  promises_[trial] = worker;
}

const std::string* TrialQueue::promised_to(size_t trial) const {
  const auto found = promises_.find(trial);
  return found != promises_.end() ? &found->second : nullptr;
}

}  // namespace tunefarm
