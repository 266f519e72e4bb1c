#include "coordinator/run/trial_dispatcher.h"

#include <algorithm>

namespace tunefarm {

// Finds the trial's result in the log, in the store or in a duplicate, or else queues it.
bool TrialDispatcher::admit_next() {
  if (admitted_ == source_.proposed()) return false;
  const size_t trial = admitted_++;
  const RunLog& results = journal_.results();
  const std::optional<size_t> original = duplicates_.add_trial(trial);
  if (results.is_measured(trial)) return true;

  if (const std::optional<Outcome> stored = outcomes_.find_reusable(outcomes_.trial_key(trial))) {
    wire::LogEntry entry = measured_entry(trial, source_.config_of(trial), {*stored});
    entry.mutable_measured()->set_reused(true);
    if (original && results.passed(*original)) entry.mutable_measured()->set_same_as(*original);
    journal_.append(std::move(entry));
    queue_.mark_begun(trial);
  } else if (original) {
    duplicates_.follow(*original, trial);
  } else {
    queue_.enqueue(trial);
  }
  return true;
}

bool TrialDispatcher::is_allowed(size_t trial) const {
  // A result that was retracted, or that a limit cut short, is replaced whatever the budget.
  const RunLog& results = journal_.results();
  if (!setup_.is_search() || trial == RunLog::kBaselineTrial || results.is_measured(trial)) return true;
  return trial < queue_.begun() ? budget_.has_time() : budget_.allows({trial, results.last_improvement()});
}

std::vector<size_t> TrialDispatcher::leasable() const {
  std::vector<size_t> trials;
  std::ranges::copy_if(queue_.waiting(), std::back_inserter(trials),
                       [&](size_t trial) { return is_leasable(trial); });
  return trials;
}

bool TrialDispatcher::has_trial_to_lease() const {
  return std::ranges::any_of(queue_.waiting(), [&](size_t trial) { return is_leasable(trial); });
}

bool TrialDispatcher::has_open_trials() const {
  return queue_.has_leases() || !queue_.retrying().empty() || has_trial_to_lease();
}

std::vector<size_t> TrialDispatcher::choose_trials(const WorkerTraits& worker, const Filter& is_ready) const {
  // Finalists are built again, each alone, which in a short run costs more than building together saves.
  constexpr size_t kShortRun = 24;
  const size_t length = source_.planned(budget_.largest()).value_or(source_.proposed());
  const size_t lookahead = length > kShortRun ? worker.lookahead : 0;
  std::vector<size_t> chosen;
  std::optional<size_t> promised_to_another;
  for (const size_t trial : queue_.waiting()) {
    if (chosen.size() > lookahead) break;
    if (!is_leasable(trial) || !is_ready(trial)) continue;
    const std::string* owner = queue_.promised_to(trial);
    if (owner == nullptr || *owner == worker.name || !workers_.has(*owner)) {
      chosen.push_back(trial);
    } else if (!promised_to_another) {
      promised_to_another = trial;
    }
  }

  // A promise to another is broken before a worker is left idle.
  if (chosen.empty() && promised_to_another) chosen.push_back(*promised_to_another);
  return chosen;
}

}  // namespace tunefarm
