#include "coordinator/run/proposer.h"

#include <algorithm>
#include <cmath>

#include "common/invariant.h"

namespace tunefarm {

bool Proposer::within_budget(size_t trial) const {
  if (!setup_.is_search() || trial == RunLog::kBaselineTrial || trial < queue_.begun()) return true;
  return budget_.allows(trial, journal_.results().last_improvement());
}

bool Proposer::has_trial_to_lease() const {
  if (queue_.waiting().empty()) return false;
  const size_t first = *queue_.waiting().begin();
  return first < source_.proposed() && within_budget(first);
}

bool Proposer::is_done() const {
  return !queue_.has_leases() && queue_.retrying().empty() && !source_.is_replaying() &&
         !has_trial_to_lease() && (is_source_exhausted_ || !within_budget(source_.proposed()));
}

bool Proposer::wants_a_trial() const {
  const size_t next = source_.proposed();
  return (!has_trial_to_lease() || next < queue_.begun()) && !is_source_exhausted_ && within_budget(next);
}

bool Proposer::propose_next() {
  const size_t trial = source_.proposed();
  if (is_source_exhausted_ || !within_budget(trial) || !source_.can_propose()) return false;
  is_source_exhausted_ = !source_.propose();
  if (!is_source_exhausted_) admit(trial);
  return true;
}

// Finds the new trial's result in the log, in the store or in a duplicate, or else queues it.
void Proposer::admit(size_t trial) {
  const RunLog& results = journal_.results();
  const std::optional<size_t> original = duplicates_.add_trial(trial);
  if (results.is_measured(trial)) return;
  if (!journal_.history().retries(trial).empty()) queue_.mark_begun(trial);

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
}

std::vector<size_t> Proposer::choose_trials(const std::string& worker, size_t lookahead) {
  constexpr size_t kMaxProposals = 256;
  ensure(has_trial_to_lease(), "trials are chosen only where one is waiting");
  const size_t wanted = 1 + std::min(lookahead, room_to_look_ahead());
  const size_t last_proposal = source_.proposed() + kMaxProposals;

  // Take the first trials that no other worker is compiling, and propose more as they are needed.
  std::vector<size_t> chosen;
  for (size_t next = 0; chosen.size() < wanted;) {
    const auto trial = queue_.waiting().lower_bound(next);
    if (trial == queue_.waiting().end() || *trial >= source_.proposed()) {
      if (source_.proposed() == last_proposal || !propose_next()) break;
      continue;
    }
    if (!within_budget(*trial)) break;
    const std::string* owner = queue_.promised_to(*trial);
    if (owner == nullptr || *owner == worker || !workers_.has(*owner)) chosen.push_back(*trial);
    next = *trial + 1;
  }

  // A promise to another is broken before a worker is left idle.
  if (chosen.empty()) chosen.push_back(*queue_.waiting().begin());
  return chosen;
}

// Every trial before one that has begun is finished, so promises must not reach past a time budget. A worker
// may be promised half of its share of the trials that are likely to be left.
size_t Proposer::room_to_look_ahead() const {
  const double seconds = budget_.max_seconds();
  if (!setup_.is_search() || std::isinf(seconds)) return SIZE_MAX;
  if (measurements_ == 0) return 0;
  const double spent_s = budget_.spent_s();
  const double trials_left =
      (seconds - spent_s) * static_cast<double>(measurements_) / std::max(spent_s, 1e-3);
  const auto workers = static_cast<double>(std::max<size_t>(workers_.count(setup_.device.device_class()), 1));
  return static_cast<size_t>(std::clamp(trials_left / (2 * workers), 0.0, 1e6));
}

}  // namespace tunefarm
