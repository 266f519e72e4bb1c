// Trials that give the same program and launches, at every size that is checked, are measured once.
#include "common/hash.h"
#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {

// Every proposed trial must be shown to it once, in order.
std::optional<size_t> Run::earlier_twin_of(size_t trial) {
  if (!twins_) return std::nullopt;
  const Config config = config_of(trial);
  Hasher key;
  try {
    for (const Sizes& sizes : sizes_to_check(config)) key.add(twins_->key(sizes, config, setup_.device));
  } catch (const InputError&) {
    return std::nullopt;  // it shows where that size is wanted
  }
  const size_t first = first_of_twins_.try_emplace(key.hex(), trial).first->second;
  return first == trial ? std::nullopt : std::optional(first);
}

// The twin is measured after all where the original's result is not one to keep.
void Run::follow(size_t original, size_t twin) {
  constexpr double kSecondsOfATwin = 0.005;  // or a time budget would never end a space of little else
  if (!run_log_.stands(original)) {
    followers_.emplace(original, twin);
    return;
  }
  std::optional<wire::Outcome> outcome = stored_outcome(key_of(original));
  if (!outcome || from_wire(*outcome).ended_too_soon(limits_, run_log_.best_ms())) return enqueue(twin);
  outcome->set_compile_ms(0);
  outcome->clear_timed_from_us();
  outcome->clear_timed_until_us();
  context_.batch.outcomes[key_of(twin)] = outcome;
  wire::LogEntry entry = measured_entry(twin, *outcome);
  entry.mutable_measured()->set_same_as(original);
  log(std::move(entry));
  if (outcome->status() == wire::Outcome::OK && !run_log_.passed(original))
    fail_twins(original, to_wire(failure(run_log_.status(original),
                                         "it is the same program as an earlier trial, which failed")));
  begun_ = std::max(begun_, twin + 1);
  spent_before_s_ += kSecondsOfATwin;
}

// A kernel that is seldom wrong must not get a new chance under each name.
void Run::fail_twins(size_t original, const wire::Outcome& outcome) {
  if (outcome.status() == wire::Outcome::OK || outcome.machine_bound()) return;
  for (const size_t twin : run_log_.twins_of(original)) {
    if (!run_log_.passed(twin)) continue;
    context_.batch.outcomes[check_key(config_of(twin))] = outcome;
    log_checked(twin, outcome, true);
  }
}

void Run::release_followers(size_t original) {
  while (const auto follower = followers_.extract(original)) follow(original, follower.mapped());
}

}  // namespace tunefarm
