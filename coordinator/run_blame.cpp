// How a run tells a bad worker from a bad configuration; docs/lab.md gives the rules.
#include <algorithm>

#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {

// The earliest trial that passed: mostly the default, which its author trusts.
std::optional<size_t> Run::witness() {
  if (is_unsteady_ || ledger_.passes() == 0) return std::nullopt;
  for (size_t trial = 0; !witness_ || !ledger_.passed(*witness_) || set_aside_.contains(*witness_); ++trial) {
    if (trial == ledger_.extent()) {
      set_aside_.clear();
      trial = 0;
    }
    witness_ = trial;
  }
  return witness_;
}

// The very task that it passed, with room for a slow spell, and with one sample where it is slow.
Job Run::known_good_job(size_t trial) const {
  Job job = job_for(wire::Task::MEASURE, {trial});
  job.task.set_compile_limit_s(2 * limits_.compile_s);
  job.task.set_launch_limit_s(2 * limits_.launch_s);
  job.task.set_cutoff_ms(0);
  job.known_good_ms = ledger_.time_ms(trial);
  return job;
}

bool Run::must_prove_itself(const std::string& worker) {
  // In the finals, a broken worker could fail the last configurations that would expose it.
  const bool spares_witness = ledger_.passes() <= 2 && audit_.account(worker).streak > 0 && search_is_over();
  return (audit_.is_due(worker) || spares_witness || (closing_ && audit_.unvouched().contains(worker))) &&
         witness();
}

bool Run::is_for_another(size_t trial, const std::string& worker) const {
  const std::vector<Audit::Doubt>& earlier = audit_.doubts(trial);
  const bool had_it = ledger_.stands(trial) && ledger_.is_checked(trial)
                          ? audit_.checkers(trial).contains(worker)
                          : !earlier.empty() && earlier.back().worker == worker;
  return had_it && has_several_workers();
}

// No known good configuration shows up a worker that passes what is wrong, but a second opinion does.
bool Run::needs_check(size_t trial) const {
  return !ledger_.is_checked(trial) || (audit_.checkers(trial).size() < 2 && has_several_workers());
}

// Logs the failure as a doubt, unless it is final.
bool Run::doubts(size_t trial, const wire::Outcome& outcome, const wire::Answer& answer) {
  const bool blames_problem = !answer.problem_fault().empty();
  const bool can_test_workers = witness().has_value();
  size_t attempts = has_several_workers() && (!can_test_workers || answer.machine_bound()) ? 2 : 1;
  if (outcome.status() == wire::Outcome::CRASH || outcome.status() == wire::Outcome::TIMED_OUT) attempts = 2;
  if (blames_problem && can_test_workers) attempts = 3;
  if (audit_.doubts(trial).size() + 1 >= attempts) return false;
  wire::LogEntry entry;
  entry.mutable_doubted()->set_trial(trial);
  *entry.mutable_doubted()->mutable_outcome() = outcome;
  entry.mutable_doubted()->set_of_problem(blames_problem);
  log(std::move(entry));
  return true;
}

void Run::vouch_for(const std::string& worker) {
  wire::LogEntry entry;
  entry.set_vouched(worker);
  log(std::move(entry));
}

void Run::distrust(const std::string& worker, const std::string& reason) {
  if (audit_.unvouched().contains(worker)) retract(worker, audit_.account(worker).reported, reason);
}

void Run::retract(const std::string& worker, std::vector<size_t> trials, const std::string& quarantine) {
  std::ranges::sort(trials);
  trials.erase(std::unique(trials.begin(), trials.end()), trials.end());
  std::erase_if(trials, [&](size_t trial) { return !ledger_.stands(trial); });
  wire::LogEntry entry;
  entry.mutable_retracted()->set_worker(worker);
  entry.mutable_retracted()->set_quarantine(quarantine);
  entry.mutable_retracted()->mutable_trials()->Add(trials.begin(), trials.end());
  log(std::move(entry));
  for (const size_t trial : trials) {
    context_.batch.outcomes[key_of(trial)].reset();
    context_.batch.outcomes[check_key(config_of(trial))].reset();
    enqueue(trial);
  }
}

std::vector<Job> Run::probation_jobs() const {
  constexpr size_t kMostJobs = 3;
  std::vector<Job> jobs;
  for (size_t trial = 0; trial < ledger_.extent() && jobs.size() < kMostJobs; ++trial) {
    if (ledger_.passed(trial) && trial != witness_) jobs.push_back(known_good_job(trial));
  }
  return jobs;
}

void Run::set_aside(size_t trial, bool was_brief) {
  constexpr size_t kMostFalseAlarms = 3;
  set_aside_.insert(trial);
  const bool has_steady_worker = std::ranges::any_of(audit_.accounts(), [&](const auto& entry) {
    return entry.second.has_passed && !entry.second.has_failed && crew_.has(entry.first);
  });
  if (was_brief && !has_steady_worker && ++false_alarms_ == kMostFalseAlarms) is_unsteady_ = true;
}

// Before a profile is stored, each worker that had a hand in it is tested once more. One that has left cannot
// be, so the failures with which it ended are measured again.
Run::Closing Run::close_accounts() {
  bool waiting = false;
  for (const std::string& worker : witness() ? audit_.unvouched() : std::set<std::string>()) {
    if (crew_.has(worker) || !crew_.is_assembled()) {
      waiting = true;
    } else if (!audit_.account(worker).failed.empty()) {
      retract(worker, audit_.account(worker).failed, "");
      return Closing::kReopened;
    }
  }
  if (waiting) return Closing::kWaiting;

  for (const size_t trial : ledger_.finalists()) {
    for (const Audit::Doubt& doubt : audit_.doubts(trial)) {
      if (doubt.status != Status::kWrongResult || !doubt.vouched) continue;
      const wire::Outcome outcome = to_wire(failure(
          doubt.status, "it was wrong once, on " + doubt.worker + ", which passes other configurations"));
      context_.batch.outcomes[check_key(config_of(trial))] = outcome;
      log_checked(trial, outcome, false);
      return Closing::kReopened;
    }
  }
  return Closing::kDone;
}

}  // namespace tunefarm
