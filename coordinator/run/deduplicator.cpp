#include "coordinator/run/deduplicator.h"

#include "common/hash.h"
#include "common/invariant.h"

namespace tunefarm {

Deduplicator::Deduplicator(const RunSetup& setup, const TrialSource& source, Journal& journal,
                           OutcomeCache& outcomes, TrialQueue& queue, Budget& budget)
    : setup_(setup), source_(source), journal_(journal), outcomes_(outcomes), queue_(queue), budget_(budget) {
  if (setup.is_search() && !setup.device.is_replay() && setup.problem.kernel())
    finder_.emplace(setup.problem);
}

std::optional<size_t> Deduplicator::add_trial(size_t trial) {
  if (!finder_) return std::nullopt;
  const Config config = source_.config_of(trial);
  Hasher key;
  try {
    for (const Sizes& sizes : sizes_to_check(setup_, config))
      key.add(finder_->key(sizes, config, setup_.device));
  } catch (const InputError&) {
    // An expression fails at one of the sizes. That is reported when a task needs that size.
    return std::nullopt;
  }
  const size_t first = originals_.try_emplace(key.hex(), trial).first->second;
  if (first == trial) return std::nullopt;
  duplicates_.emplace(trial, first);
  return first;
}

void Deduplicator::follow(size_t original, size_t duplicate) {
  // A duplicate costs a little, even while it waits, or a time budget would never end a space of little else.
  constexpr double kSecondsOfADuplicate = 0.005;
  ensure(original < duplicate, "an original is proposed before its duplicates");
  budget_.incur_shared(kSecondsOfADuplicate);
  give_result(original, duplicate);
}

void Deduplicator::log_copy(size_t original, size_t duplicate, Outcome outcome) {
  outcome.compile_ms = 0;
  outcome.timed.reset();
  outcomes_.put(outcomes_.trial_key(duplicate), outcome);
  wire::LogEntry entry = measured_entry(duplicate, source_.config_of(duplicate), {outcome});
  entry.mutable_measured()->set_same_as(original);
  journal_.append(std::move(entry));
}

void Deduplicator::give_result(size_t original, size_t duplicate) {
  const RunLog& results = journal_.results();
  if (!results.stands(original)) {
    pending_.emplace(original, duplicate);
    return;
  }
  const std::optional<Outcome> outcome = outcomes_.find(outcomes_.trial_key(original));
  if (!outcome || outcomes_.ended_too_soon(*outcome)) return queue_.enqueue(duplicate);
  log_copy(original, duplicate, *outcome);

  // The original may have passed its measurement, and failed as a finalist since.
  if (outcome->ok() && !results.passed(original)) {
    fail_duplicates(original, {failure(results.status(original),
                                       "it is the same program as an earlier trial, which failed")});
  }
  queue_.mark_begun(duplicate);
}

void Deduplicator::on_measured(size_t original, const TrialResult& result) {
  fail_duplicates(original, result);
  while (const auto waiting = pending_.extract(original)) give_result(original, waiting.mapped());
}

void Deduplicator::log_check(size_t trial, const TrialResult& result, bool is_reused) {
  journal_.append(checked_entry(trial, result, is_reused));
  fail_duplicates(trial, result);
}

void Deduplicator::log_sanitizing(size_t trial, const Outcome& outcome, bool is_reused) {
  journal_.append(sanitized_entry(trial, outcome, is_reused));
  fail_duplicates(trial, {outcome});
}

void Deduplicator::log_correction(size_t trial, const Outcome& outcome) {
  outcomes_.put(outcomes_.trial_key(trial), outcome);
  journal_.append(measured_entry(trial, source_.config_of(trial), {outcome}));
  for (const size_t duplicate : journal_.results().duplicates_of(trial)) {
    if (journal_.results().passed(duplicate)) log_copy(trial, duplicate, outcome);
  }
}

void Deduplicator::fail_duplicates(size_t original, const TrialResult& result) {
  if (result.outcome.ok() || result.is_machine_bound) return;
  for (const size_t duplicate : journal_.results().duplicates_of(original)) {
    if (!journal_.results().passed(duplicate)) continue;
    outcomes_.put(outcomes_.check_key(duplicate), result.outcome);
    log_check(duplicate, result, true);
  }
}

}  // namespace tunefarm
