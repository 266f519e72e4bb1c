// Trials that give the same program and launches, at every size that is checked, are measured once.
#include "common/hash.h"
#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {

// Every proposed trial must be shown to it once, in order.
std::optional<size_t> Run::earlier_duplicate_of(size_t trial) {
  if (!duplicates_) return std::nullopt;
  const Config config = config_of(trial);
  Hasher key;
  try {
    for (const Sizes& sizes : sizes_to_check(config)) key.add(duplicates_->key(sizes, config, setup_.device));
  } catch (const InputError&) {
    return std::nullopt;  // it shows where that size is wanted
  }
  const size_t first = first_of_duplicates_.try_emplace(key.hex(), trial).first->second;
  return first == trial ? std::nullopt : std::optional(first);
}

// The duplicate is measured after all where the original's result is not one to keep.
void Run::follow(size_t original, size_t duplicate) {
  constexpr double kSecondsOfADuplicate = 0.005;  // or a time budget would never end a space of little else
  if (!run_log_.stands(original)) {
    followers_.emplace(original, duplicate);
    return;
  }
  std::optional<wire::Outcome> outcome = stored_outcome(key_of(original));
  if (!outcome || from_wire(*outcome).ended_too_soon(limits_, run_log_.best_ms())) return enqueue(duplicate);
  outcome->set_compile_ms(0);
  outcome->clear_timed_from_us();
  outcome->clear_timed_until_us();
  context_.batch.outcomes[key_of(duplicate)] = outcome;
  wire::LogEntry entry = measured_entry(duplicate, *outcome);
  entry.mutable_measured()->set_same_as(original);
  log(std::move(entry));
  if (outcome->status() == wire::Outcome::OK && !run_log_.passed(original))
    fail_duplicates(original, to_wire(failure(run_log_.status(original),
                                              "it is the same program as an earlier trial, which failed")));
  begun_ = std::max(begun_, duplicate + 1);
  spent_before_s_ += kSecondsOfADuplicate;
}

// A kernel that is seldom wrong must not get a new chance under each name.
void Run::fail_duplicates(size_t original, const wire::Outcome& outcome) {
  if (outcome.status() == wire::Outcome::OK || outcome.machine_bound()) return;
  for (const size_t duplicate : run_log_.duplicates_of(original)) {
    if (!run_log_.passed(duplicate)) continue;
    context_.batch.outcomes[check_key(config_of(duplicate))] = outcome;
    log_checked(duplicate, outcome, true);
  }
}

void Run::release_followers(size_t original) {
  while (const auto follower = followers_.extract(original)) follow(original, follower.mapped());
}

}  // namespace tunefarm
