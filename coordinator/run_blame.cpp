// How a run tells a bad worker from a bad configuration; docs/lab.md gives the rules.
#include <algorithm>

#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {
namespace {

constexpr size_t kQuorum = 3;

}  // namespace

// The earliest trial that passed: mostly the default, which its author trusts.
std::optional<size_t> Run::health_check_trial() {
  if (is_unsteady_ || run_log_.passes() == 0) return std::nullopt;
  for (size_t trial = 0; !health_check_trial_ || !run_log_.passed(*health_check_trial_) ||
                         set_aside_.contains(*health_check_trial_);
       ++trial) {
    if (trial == run_log_.extent()) {
      set_aside_.clear();
      trial = 0;
    }
    health_check_trial_ = trial;
  }
  return health_check_trial_;
}

// The very task that it passed, with room for a slow spell, and with one sample where it is slow.
Job Run::known_good_job(size_t trial) const {
  Job job = job_for(wire::Task::MEASURE, {trial});
  job.task.set_compile_limit_s(2 * limits_.compile_s);
  job.task.set_launch_limit_s(2 * limits_.launch_s);
  job.task.set_cutoff_ms(0);
  job.known_good_ms = usual_ms(trial);
  return job;
}

// The median. A tie goes to the faster, as a device that ails mostly slows down.
std::optional<double> Run::usual_ms(size_t trial) const {
  std::vector<double> times;
  for (const auto& vote : history_.votes(trial)) times.push_back(vote.second);
  if (times.empty()) return run_log_.passed(trial) ? std::optional(run_log_.time_ms(trial)) : std::nullopt;
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

void Run::add_vote(size_t trial, const std::string& worker, double time_ms) {
  constexpr size_t kMaxOpinions = 15;
  if (history_.votes(trial).empty() && run_log_.passed(trial))
    log_vote(trial, history_.measurer(trial), run_log_.time_ms(trial), false);
  if (history_.votes(trial).size() < kMaxOpinions && !history_.votes(trial).contains(host_device_of(worker)))
    log_vote(trial, worker, time_ms, false);
}

void Run::log_vote(size_t trial, const std::string& worker, double time_ms, bool is_anew) {
  wire::LogEntry entry;
  entry.mutable_vote()->set_trial(trial);
  entry.mutable_vote()->set_host_device(host_device_of(worker));
  entry.mutable_vote()->set_time_ms(time_ms);
  entry.mutable_vote()->set_is_anew(is_anew);
  log(std::move(entry));
}

// The health-check trial's time must not rest on one host device's word, which may be the one that is off.
bool Run::is_asked_to_vote(const std::string& worker) {
  const std::optional<size_t> trial = health_check_trial();
  if (!trial) return false;
  const std::map<std::string, double>& votes = history_.votes(*trial);
  return std::max<size_t>(votes.size(), 1) + votes_leased_ < kQuorum &&
         !votes.contains(host_device_of(worker)) &&
         host_device_of(history_.measurer(*trial)) != host_device_of(worker);
}

bool Run::must_prove_itself(const std::string& worker) {
  // In the finals, a broken worker could fail the last configurations that would expose it.
  const bool protects_last_passes =
      run_log_.passes() <= 2 && history_.account(worker).streak > 0 && search_is_over();
  return (history_.is_due(worker) || protects_last_passes ||
          (closing_ && history_.unchecked_workers().contains(worker))) &&
         health_check_trial();
}

bool Run::is_for_another(size_t trial, const std::string& worker) const {
  if (run_log_.stands(trial) && run_log_.is_checked(trial) && !retried_.contains(trial))
    return history_.checkers(trial).contains(host_device_of(worker));
  const std::vector<WorkerHistory::Retry>& earlier = history_.retries(trial);
  return !earlier.empty() && earlier.back().worker == worker && has_several_workers();
}

// No known good configuration shows up a worker that passes what is wrong, but a second vote does.
bool Run::needs_check(size_t trial) const {
  const std::set<std::string>& checkers = history_.checkers(trial);
  return !run_log_.is_checked(trial) ||
         (checkers.size() < 2 && workers_.has_other_host_device(device_class_, checkers));
}

// Logs the failure as a doubt, unless it is final.
bool Run::retries(size_t trial, const wire::Outcome& outcome, const wire::Answer& answer) {
  const bool blames_problem = !answer.problem_fault().empty();
  const bool can_test_workers = health_check_trial().has_value();
  size_t attempts = has_several_workers() && (!can_test_workers || answer.machine_bound()) ? 2 : 1;
  if (outcome.status() == wire::Outcome::CRASH || outcome.status() == wire::Outcome::TIMED_OUT) attempts = 2;
  if (blames_problem && can_test_workers) attempts = 3;
  if (history_.retries(trial).size() + 1 >= attempts) return false;
  wire::LogEntry entry;
  entry.mutable_retried()->set_trial(trial);
  *entry.mutable_retried()->mutable_outcome() = outcome;
  entry.mutable_retried()->set_of_problem(blames_problem);
  log(std::move(entry));
  return true;
}

void Run::pass_health_check(const std::string& worker) {
  wire::LogEntry entry;
  entry.set_health_checked(worker);
  log(std::move(entry));
}

void Run::distrust(const std::string& worker, const std::string& reason) {
  std::vector<size_t> trials = history_.account(worker).reported;
  // Where its very first time was outvoted, it passed its checks on its own word.
  if (const std::optional<size_t> trial = health_check_trial()) {
    const auto first = history_.votes(*trial).find(host_device_of(worker));
    if (first != history_.votes(*trial).end() && disagree(first->second, *usual_ms(*trial), setup_.device))
      std::ranges::copy(history_.measured_by(worker), std::back_inserter(trials));
  }
  if (!trials.empty() || history_.unchecked_workers().contains(worker))
    retract(worker, std::move(trials), reason);
}

void Run::retract(const std::string& worker, std::vector<size_t> trials, const std::string& quarantine) {
  for (size_t i = trials.size(); i-- > 0;)
    std::ranges::copy(run_log_.duplicates_of(trials[i]), std::back_inserter(trials));
  std::ranges::sort(trials);
  trials.erase(std::unique(trials.begin(), trials.end()), trials.end());
  std::erase_if(trials, [&](size_t trial) { return !run_log_.stands(trial); });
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
  constexpr size_t kMaxJobs = 3;
  std::vector<Job> jobs;
  for (size_t trial = 0; trial < run_log_.extent() && jobs.size() < kMaxJobs; ++trial) {
    if (run_log_.passed(trial) && trial != health_check_trial_) jobs.push_back(known_good_job(trial));
  }
  return jobs;
}

bool Run::is_outvoted(size_t trial, double time_ms) const {
  std::set<std::string> heard;
  for (const auto& vote : history_.votes(trial)) heard.insert(vote.first);
  return disagree(time_ms, usual_ms(trial).value_or(time_ms), setup_.device) &&
         (heard.size() >= kQuorum || !workers_.has_other_host_device(device_class_, heard));
}

void Run::set_aside(size_t trial, bool was_brief) {
  constexpr size_t kMaxFalseAlarms = 3;
  set_aside_.insert(trial);
  const bool has_steady_worker = std::ranges::any_of(history_.accounts(), [&](const auto& entry) {
    return entry.second.has_passed && !entry.second.has_failed && workers_.has(entry.first);
  });
  if (was_brief && !has_steady_worker && ++false_alarms_ == kMaxFalseAlarms) is_unsteady_ = true;
}

// Whether a worker that may yet reach this new coordinator has a check to pass, or a second vote to give.
bool Run::awaits_a_return() const {
  if (!was_resumed_ || workers_.is_settled()) return false;
  const std::vector<size_t> finalists = run_log_.finalists();
  return std::ranges::any_of(history_.accounts(), [&](const auto& entry) {
    const std::string& worker = entry.first;
    const auto needs_its_vote = [&](size_t trial) {
      return history_.checkers(trial).size() < 2 &&
             !history_.checkers(trial).contains(host_device_of(worker));
    };
    return !worker.empty() && !workers_.has(worker) &&
           (history_.unchecked_workers().contains(worker) || std::ranges::any_of(finalists, needs_its_vote));
  });
}

// Before a profile is stored, each worker that had a hand in it is tested once more. One that has left cannot
// be, so the failures with which it ended are measured again.
Run::Closing Run::close_accounts() {
  if (awaits_a_return()) return Closing::kWaiting;
  bool waiting = false;
  for (const std::string& worker :
       health_check_trial() ? history_.unchecked_workers() : std::set<std::string>()) {
    if (workers_.has(worker)) {
      waiting = true;
    } else if (!history_.account(worker).failed.empty()) {
      retract(worker, history_.account(worker).failed, "");
      return Closing::kReopened;
    }
  }
  if (waiting) return Closing::kWaiting;

  for (const size_t trial : run_log_.finalists()) {
    for (const WorkerHistory::Retry& retry : history_.retries(trial)) {
      if (retry.status != Status::kWrongResult || !retry.health_checked) continue;
      const wire::Outcome outcome = to_wire(failure(
          retry.status, "it was wrong once, on " + retry.worker + ", which passes other configurations"));
      context_.batch.outcomes[check_key(config_of(trial))] = outcome;
      log_checked(trial, outcome, false);
      return Closing::kReopened;
    }
  }
  return Closing::kDone;
}

}  // namespace tunefarm
