#include "coordinator/run/finals.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/invariant.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "coordinator/run/race_corrections.h"
#include "coordinator/run/suspect_default.h"

namespace tunefarm {
namespace {

// A job may wait for interference to pass for this share of the time that the run has used. A race may sample
// for half as long, within the limits below.
constexpr double kShareOfARepeat = 0.005;
constexpr double kShareOfAQualifier = 0.04;
constexpr double kShareOfARace = 0.08;

constexpr double kMinRaceSeconds = 0.1;
// Runs of given candidates use almost no time of their own, so those of a campaign's sizes share this much.
constexpr double kRaceSecondsOfCandidates = 2;
constexpr double kMaxRaceSeconds = 60;

// Returns what is kept of a sanitizer's answer. A failure without a finding is the sanitizer's or the
// worker's, since the variant has passed its check.
Outcome sanitizers_verdict(const Outcome& answer) {
  constexpr size_t kMaxCauseBytes = 300;
  if (answer.hazard) {
    Outcome finding = failure(Status::kWrongResult, answer.evidence);
    finding.hazard = answer.hazard;
    return finding;
  }
  if (answer.ok())
    return {.sanitizing = answer.sanitizing.value_or(Sanitizing{false, "the worker ran none"})};
  return {.sanitizing =
              Sanitizing{false, fmt::format("its run ended with {}: {}", to_string(answer.status),
                                            split(answer.evidence, '\n')[0].substr(0, kMaxCauseBytes))}};
}

}  // namespace

bool Finals::advance(bool are_trials_done) {
  ensure(phase_ != Phase::kFinished, "a run that has finished does not go on");
  due_.clear();
  if (!are_trials_done) phase_ = Phase::kNotBegun;
  if (!are_trials_done || is_racing_) return false;

  if (results_.suspicion()) return finish(std::nullopt);
  if (const auto suspicion = why_default_is_suspect(setup_, source_, results_, duplicates_))
    return finish(suspicion);

  phase_ = Phase::kChecks;
  if (exclude_a_wrong_racer()) return true;
  if (enter_repeats_or_qualifier()) return false;
  const std::vector<size_t> racers = results_.racers();
  if (reuse_or_queue_checks(racers)) return true;
  if (!due_.empty() || !checking_.empty()) return false;
  if (reuse_a_sanitizing(racers)) return true;
  if (enter_sanitizing(racers)) {
    // Another size may have had one of them sanitized since the store was asked.
    const auto takes_shared = [&](size_t trial) { return take_shared_sanitizing(trial); };
    return std::ranges::any_of(due_, takes_shared);
  }

  if (results_.needs_race()) {
    phase_ = Phase::kRace;
    due_ = racers;
    // The worker takes the first of a race's configurations for the one that holds.
    if (setup_.first_holds) std::ranges::sort(due_);
    return false;
  }
  return finish(std::nullopt);
}

// Finishes once the workers are cleared. Only then does it log a new suspicion against the default, which a
// broken worker may have caused. Returns true where a result was taken back instead.
bool Finals::finish(const std::optional<std::string>& suspicion) {
  const WorkerHealth::Clearance clearance = health_.clear_workers();
  if (clearance == WorkerHealth::Clearance::kReopened) return true;
  phase_ = clearance == WorkerHealth::Clearance::kDone ? Phase::kFinished : Phase::kLastChecks;
  if (phase_ == Phase::kFinished && suspicion) journal_.append(suspicion_entry(*suspicion));
  return false;
}

// Fails a finalist that another run has found wrong, so that the next trial takes its place. Returns whether
// there was one.
bool Finals::exclude_a_wrong_racer() {
  if (setup_.excluded.empty()) return false;
  for (const size_t trial : results_.racers()) {
    const auto reason = setup_.excluded.find(config_key(source_.config_of(trial)));
    if (reason == setup_.excluded.end() || checking_.contains(trial)) continue;
    journal_.append(exclusion_entry(trial, reason->second));
    return true;
  }
  return false;
}

// Returns false where the finalists can be taken as they are.
bool Finals::enter_repeats_or_qualifier() {
  if (results_.has_had_qualifier() || !results_.current_race().empty()) return false;
  const DriftMonitor::Verdict& verdict = journal_.drift_verdict();
  std::ranges::copy_if(verdict.to_repeat, std::back_inserter(due_),
                       [&](size_t trial) { return !repeating_.contains(trial); });
  if (!due_.empty() || !repeating_.empty()) {
    phase_ = Phase::kRepeats;
    return true;
  }

  const std::vector<size_t> finalists = results_.finalists();
  const auto is_finalist = [&](size_t trial) { return std::ranges::count(finalists, trial) > 0; };
  if (!setup_.is_search() || std::ranges::all_of(verdict.contenders, is_finalist)) return false;
  phase_ = Phase::kQualifier;
  due_ = verdict.contenders;
  return true;
}

// Makes due the racers that need a check. Returns true where it has logged a check from the store instead.
bool Finals::reuse_or_queue_checks(const std::vector<size_t>& racers) {
  for (const size_t trial : racers) {
    if (!health_.needs_check(trial) || checking_.contains(trial)) continue;
    if (checks_looked_up_.insert(trial).second && !results_.is_checked(trial)) {
      if (const std::optional<Outcome> stored = outcomes_.find_reusable(outcomes_.check_key(trial))) {
        duplicates_.log_check(trial, {*stored}, true);
        return true;
      }
    }
    due_.push_back(trial);
  }
  std::ranges::sort(due_);
  return false;
}

// Returns true where it has logged a racer's sanitizing from the store.
bool Finals::reuse_a_sanitizing(const std::vector<size_t>& racers) {
  for (const size_t trial : racers) {
    if (!results_.awaits_sanitizer(trial) || !sanitizings_looked_up_.insert(trial).second) continue;
    if (take_shared_sanitizing(trial)) return true;
    const std::optional<Outcome> stored = outcomes_.find_sanitizing(trial);
    if (!stored) continue;
    if (!setup_.fresh) {
      duplicates_.log_sanitizing(trial, *stored, true);
      return true;
    }
    // A fresh run takes nothing from the store, but its check alone must not clear an earlier finding.
    if (stored->hazard) once_hazardous_.insert(trial);
  }
  return false;
}

// Returns true where it has logged the trial's sanitizing from another size.
bool Finals::take_shared_sanitizing(size_t trial) {
  const std::optional<Outcome> shared = outcomes_.shared().find_sanitizing(source_.config_of(trial));
  if (!shared) return false;
  outcomes_.put_sanitizing(trial, *shared);
  duplicates_.log_sanitizing(trial, *shared, true);
  return true;
}

// Makes due the racers that need a sanitizer now. Returns false where none does, and none is being sanitized.
// Each finding after a race costs another race, so racers are sanitized first where they are few, or where
// one has had a finding: leaders often share a fault. So they are where one failed at a derived size, as the
// others may then be the answer there.
bool Finals::enter_sanitizing(const std::vector<size_t>& racers) {
  constexpr size_t kFewRacers = 3;
  const auto has_failed_elsewhere = [&](size_t trial) {
    const CheckRecord* check = results_.check_of(trial);
    return check != nullptr && !check->coverage.failed.empty();
  };
  const bool wants_all = racers.size() <= kFewRacers || results_.has_hazard() ||
                         std::ranges::any_of(racers, has_failed_elsewhere);
  const std::optional<size_t> winner = results_.unsanitized_winner();
  for (const size_t trial : racers) {
    const bool is_wanted = wants_all || once_hazardous_.contains(trial) || trial == winner;
    if (is_wanted && results_.awaits_sanitizer(trial) && !sanitizing_.contains(trial)) due_.push_back(trial);
  }
  if (due_.empty() && sanitizing_.empty()) return false;
  phase_ = Phase::kSanitizing;
  return true;
}

std::optional<Job> Finals::take_job(const std::string& worker) {
  if (due_.empty()) return std::nullopt;
  if (phase_ == Phase::kRepeats) {
    Job job = jobs_.make(JobKind::kRepeat, {due_[0]});
    ensure(repeating_.insert(due_[0]).second, "a trial is repeated by one worker at a time");
    jobs_.add_canary(job, worker, kShareOfARepeat);
    return job;
  }
  if (phase_ == Phase::kChecks) {
    const auto trial =
        std::ranges::find_if(due_, [&](size_t each) { return !health_.is_for_another(each, worker); });
    if (trial == due_.end()) return std::nullopt;
    return lease_check(*trial, worker);
  }
  if (phase_ == Phase::kSanitizing) {
    ensure(sanitizing_.insert(due_[0]).second, "a finalist is sanitized by one worker at a time");
    return jobs_.make_sanitizing(due_[0]);
  }
  if (!may_race_on(worker)) return std::nullopt;
  return lease_race(worker);
}

Job Finals::lease_check(size_t trial, const std::string& worker) {
  ensure(checking_.insert(trial).second, "a finalist is checked by one worker at a time");
  const std::optional<CheckRecord>& shared = relied_on_[trial] =
      outcomes_.shared().find_check(source_.config_of(trial), host_device_of(worker));
  return shared ? jobs_.make_short_check(trial, *shared) : jobs_.make(JobKind::kCheck, {trial});
}

void Finals::share_check(size_t trial, CheckRecord& check, const std::string& worker) {
  if (const std::optional<CheckRecord>& shared = relied_on_.at(trial)) return complete_with(*shared, check);
  outcomes_.shared().put_check(source_.config_of(trial), host_device_of(worker), check);
}

// A race avoids the worker on which it failed, and else host devices that are slow, where there is another.
bool Finals::may_race_on(const std::string& worker) const {
  if (failed_racer_) return worker != *failed_racer_ || !health_.has_several_workers();
  const std::set<std::string>& slow = journal_.drift_verdict().slow_host_devices;
  return !slow.contains(host_device_of(worker)) || !health_.has_host_device_beside(slow);
}

double Finals::race_seconds(double share) const {
  double seconds = share / 2 * budget_.spent_s();
  if (!setup_.is_search())
    seconds = std::max(seconds, kRaceSecondsOfCandidates / static_cast<double>(setup_.problem.sizes.size()));
  return std::clamp(seconds, kMinRaceSeconds, kMaxRaceSeconds);
}

Job Finals::lease_race(const std::string& worker) {
  ensure(phase_ == Phase::kQualifier || phase_ == Phase::kRace, "a race is leased in its phase");
  ensure(!std::exchange(is_racing_, true), "a run has one race at a time");
  const bool is_qualifier = phase_ == Phase::kQualifier;
  const double share = is_qualifier ? kShareOfAQualifier : kShareOfARace;
  Job job = jobs_.make_race(is_qualifier ? JobKind::kQualifier : JobKind::kRace, due_, race_seconds(share));
  jobs_.add_canary(job, worker, share);
  return job;
}

void Finals::release(const Job& job) {
  if (job.is_race()) {
    ensure(std::exchange(is_racing_, false), "a race is leased before it is released");
  } else if (job.kind == JobKind::kSanitize) {
    ensure(sanitizing_.erase(job.trials[0]) == 1, "a sanitizer's run is leased before it is released");
  } else {
    std::set<size_t>& leased = job.kind == JobKind::kRepeat ? repeating_ : checking_;
    ensure(leased.erase(job.trials[0]) == 1, "a repeat or a check is leased before it is released");
  }
}

void Finals::log_race(const Job& job, const JobResult& result, const std::string& worker, double now) {
  const bool is_qualifier = job.kind == JobKind::kQualifier;
  wire::LogEntry entry;
  wire::LogEntry::Raced& raced = is_qualifier ? *entry.mutable_qualifier() : *entry.mutable_raced();
  raced.set_worker(worker);
  raced.set_at(static_cast<int64_t>(now));
  raced.set_is_ranked(result.ranking.has_value());
  raced.set_never_settled(result.never_settled);

  for (size_t rank = 0; rank < job.trials.size(); ++rank) {
    const size_t place = result.ranking ? result.ranking->at(rank) : rank;
    raced.add_trials(job.trials[place]);
    *raced.add_timings() = to_wire(*result.outcomes[place].timing);
    if (result.ties.contains(place)) raced.add_ties(job.trials[place]);
  }
  has_raced_ = has_raced_ || !is_qualifier;
  journal_.append(std::move(entry));

  for (const size_t place : places_to_correct(setup_, results_, job, result))
    correct_time(job.trials[place], *result.outcomes[place].timing, worker);
}

// The trial's new result undoes its check and its sanitizing, so the store is asked for those again.
void Finals::correct_time(size_t trial, const Timing& raced, const std::string& worker) {
  const std::optional<Outcome> stored = outcomes_.find(outcomes_.trial_key(trial));
  Outcome outcome = stored && stored->ok() ? *stored : Outcome();
  outcome.timing = raced;
  outcome.cutoff_ms.reset();
  outcome.conditions.clear();
  outcome.is_timed_in_race = true;
  outcome.worker = worker;
  duplicates_.log_correction(trial, outcome);
  checks_looked_up_.erase(trial);
  sanitizings_looked_up_.erase(trial);
}

void Finals::log_sanitizing(size_t trial, const Outcome& answer, const std::string& worker) {
  Outcome verdict = sanitizers_verdict(answer);
  verdict.worker = worker;
  outcomes_.put_sanitizing(trial, verdict);
  outcomes_.shared().put_sanitizing(source_.config_of(trial), verdict);
  duplicates_.log_sanitizing(trial, verdict, false);
}

}  // namespace tunefarm
