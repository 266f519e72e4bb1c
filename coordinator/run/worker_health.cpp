#include "coordinator/run/worker_health.h"

#include <algorithm>

#include "common/invariant.h"

namespace tunefarm {
namespace {

// The votes of this many host devices settle a known good trial's time.
constexpr size_t kQuorum = 3;

}  // namespace

WorkerHealth::WorkerHealth(const RunSetup& setup, Journal& journal, const JobFactory& jobs,
                           OutcomeCache& outcomes, Deduplicator& duplicates, TrialQueue& queue,
                           const WorkerPool& workers)
    : device_(setup.device),
      device_class_(device_.device_class()),
      journal_(journal),
      results_(journal.results()),
      history_(journal.history()),
      jobs_(jobs),
      outcomes_(outcomes),
      duplicates_(duplicates),
      queue_(queue),
      workers_(workers) {}

// Keeps the known good trial while it serves. Otherwise it takes the earliest that passed: mostly the
// default, which its author trusts. Once all that passed have been set aside, they all get another turn.
std::optional<size_t> WorkerHealth::choose_known_good_trial() {
  if (is_kernel_unsteady_ || results_.passes() == 0) return std::nullopt;
  const auto serves = [&](size_t trial) { return results_.passed(trial) && !set_aside_.contains(trial); };
  const auto earliest = [&]() -> std::optional<size_t> {
    for (size_t trial = 0; trial < results_.extent(); ++trial) {
      if (serves(trial)) return trial;
    }
    return std::nullopt;
  };

  if (!known_good_ || !serves(*known_good_)) known_good_ = earliest();
  if (!known_good_) {
    set_aside_.clear();
    known_good_ = earliest();
  }
  ensure(known_good_.has_value(), "a run that counts a pass has a trial that passed");
  return known_good_;
}

Job WorkerHealth::known_good_job(JobKind kind, size_t trial) const {
  const std::optional<double> time_ms = usual_ms(trial);
  ensure(time_ms.has_value(), "a known good trial has a time");
  return jobs_.make_worker_test(kind, trial, *time_ms);
}

std::optional<Job> WorkerHealth::take_job(const std::string& worker, Stage stage) {
  const std::optional<size_t> trial = choose_known_good_trial();
  if (!trial) return std::nullopt;
  if (is_due_for_health_check(worker, stage)) return known_good_job(JobKind::kHealthCheck, *trial);
  if (!is_vote_wanted(*trial, worker)) return std::nullopt;
  ++votes_leased_;
  return known_good_job(JobKind::kVote, *trial);
}

void WorkerHealth::release(const Job& job) {
  if (job.kind != JobKind::kVote) return;
  ensure(votes_leased_ > 0, "a vote is leased before it is released");
  --votes_leased_;
}

bool WorkerHealth::is_due_for_health_check(const std::string& worker, Stage stage) const {
  if (history_.is_due(worker)) return true;
  if (stage == Stage::kLastChecks && history_.unchecked_workers().contains(worker)) return true;
  // In the finals, a broken worker could fail the last configurations that would expose it.
  return stage != Stage::kSearch && results_.passes() <= 2 && history_.account(worker).streak > 0;
}

// The known good time must not rest on the word of one host device, which may be the one that is off.
bool WorkerHealth::is_vote_wanted(size_t trial, const std::string& worker) const {
  const std::map<std::string, double>& votes = history_.votes(trial);
  const std::string host_device = host_device_of(worker);
  const std::optional<std::string> measurer = history_.measurer(trial);
  return std::max<size_t>(votes.size(), 1) + votes_leased_ < kQuorum && !votes.contains(host_device) &&
         (!measurer || host_device_of(*measurer) != host_device);
}

std::vector<Job> WorkerHealth::probation_jobs() const {
  constexpr size_t kMaxJobs = 3;
  std::vector<Job> jobs;
  for (size_t trial = 0; trial < results_.extent() && jobs.size() < kMaxJobs; ++trial) {
    if (results_.passed(trial) && trial != known_good_)
      jobs.push_back(known_good_job(JobKind::kHealthCheck, trial));
  }
  return jobs;
}

void WorkerHealth::pass_health_check(const std::string& worker) {
  wire::LogEntry entry;
  entry.set_health_checked(worker);
  journal_.append(std::move(entry));
}

void WorkerHealth::distrust(const std::string& worker, const std::string& reason) {
  std::vector<size_t> trials = history_.account(worker).reported;

  // Where its very first time was outvoted, it passed its health checks on its own word, so none of them
  // counts.
  if (const std::optional<size_t> trial = choose_known_good_trial()) {
    const std::map<std::string, double>& votes = history_.votes(*trial);
    const auto first = votes.find(host_device_of(worker));
    if (first != votes.end() && disagree(first->second, *usual_ms(*trial), device_))
      std::ranges::copy(history_.measured_by(worker), std::back_inserter(trials));
  }
  if (!trials.empty() || history_.unchecked_workers().contains(worker))
    retract(worker, std::move(trials), reason);
}

// Takes back these results and those of their duplicates, in the log and in the store. `quarantine` gives the
// reason, unless the worker has only left.
void WorkerHealth::retract(const std::string& worker, std::vector<size_t> trials,
                           const std::optional<std::string>& quarantine) {
  for (size_t i = trials.size(); i-- > 0;)
    std::ranges::copy(results_.duplicates_of(trials[i]), std::back_inserter(trials));
  std::ranges::sort(trials);
  trials.erase(std::unique(trials.begin(), trials.end()), trials.end());
  std::erase_if(trials, [&](size_t trial) { return !results_.stands(trial); });

  wire::LogEntry entry;
  entry.mutable_retracted()->set_worker(worker);
  if (quarantine) entry.mutable_retracted()->set_quarantine(*quarantine);
  entry.mutable_retracted()->mutable_trials()->Add(trials.begin(), trials.end());
  journal_.append(std::move(entry));

  for (const size_t trial : trials) {
    outcomes_.erase_all_of(trial, worker);
    queue_.enqueue(trial);
  }
}

void WorkerHealth::set_aside(size_t trial, bool was_brief) {
  constexpr size_t kMaxFalseAlarms = 3;
  set_aside_.insert(trial);
  const bool has_steady_worker = std::ranges::any_of(history_.accounts(), [&](const auto& entry) {
    return entry.second.has_passed && !entry.second.has_failed && workers_.has(entry.first);
  });
  if (was_brief && !has_steady_worker && ++false_alarms_ == kMaxFalseAlarms) is_kernel_unsteady_ = true;
}

// It is the lower median of the votes, as a device that ails mostly slows down.
std::optional<double> WorkerHealth::usual_ms(size_t trial) const {
  std::vector<double> times;
  for (const auto& vote : history_.votes(trial)) times.push_back(vote.second);
  if (times.empty()) return results_.passed(trial) ? std::optional(results_.time_ms(trial)) : std::nullopt;
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

void WorkerHealth::add_vote(size_t trial, const std::string& worker, double time_ms) {
  constexpr size_t kMaxVotes = 15;
  // The trial's own measurement is the first vote, unless its time is that of a race, on other inputs.
  if (history_.votes(trial).empty() && results_.passed(trial) && !results_.is_corrected(trial))
    log_vote(trial, history_.measurer(trial).value_or(""), results_.time_ms(trial), false);
  if (history_.votes(trial).size() < kMaxVotes && !history_.votes(trial).contains(host_device_of(worker)))
    log_vote(trial, worker, time_ms, false);
}

void WorkerHealth::replace_votes(size_t trial, const std::string& worker, double time_ms) {
  log_vote(trial, worker, time_ms, true);
}

void WorkerHealth::log_vote(size_t trial, const std::string& worker, double time_ms, bool replaces_others) {
  wire::LogEntry entry;
  entry.mutable_vote()->set_trial(trial);
  entry.mutable_vote()->set_host_device(host_device_of(worker));
  entry.mutable_vote()->set_time_ms(time_ms);
  entry.mutable_vote()->set_is_anew(replaces_others);
  journal_.append(std::move(entry));
}

bool WorkerHealth::is_outvoted(size_t trial, double time_ms) const {
  std::set<std::string> voters;
  for (const auto& vote : history_.votes(trial)) voters.insert(vote.first);
  return disagree(time_ms, usual_ms(trial).value_or(time_ms), device_) &&
         (voters.size() >= kQuorum || !has_host_device_beside(voters));
}

bool WorkerHealth::retry_failure(size_t trial, const TrialResult& result, bool blames_problem) {
  const Status status = result.outcome.status;
  const bool can_test_workers = choose_known_good_trial().has_value();

  // One failure is final where a health check can expose a broken worker later. A crash or a time-out may be
  // chance, and a fault of the problem would end the whole run, so those take more.
  size_t attempts = 1;
  if (has_several_workers() && (!can_test_workers || result.is_machine_bound)) attempts = 2;
  if (status == Status::kCrash || status == Status::kTimeout) attempts = 2;
  if (blames_problem && can_test_workers) attempts = 3;
  if (history_.retries(trial).size() + 1 >= attempts) return false;

  journal_.append(retried_entry(trial, result, blames_problem));
  return true;
}

bool WorkerHealth::is_for_another(size_t trial, const std::string& worker) const {
  if (results_.stands(trial) && results_.is_checked(trial) && queue_.state(trial) != TrialState::kRetrying)
    return history_.checkers(trial).contains(host_device_of(worker));
  const std::vector<WorkerHistory::Retry>& earlier = history_.retries(trial);
  return !earlier.empty() && earlier.back().worker == worker && has_several_workers();
}

bool WorkerHealth::needs_check(size_t trial) const {
  const std::set<std::string>& checkers = history_.checkers(trial);
  return !results_.is_checked(trial) || (checkers.size() < 2 && has_host_device_beside(checkers));
}

WorkerHealth::Clearance WorkerHealth::clear_workers() {
  if (awaits_a_return()) return Clearance::kWaiting;

  // A worker that has left cannot be tested, so the failures with which it ended are measured again.
  bool is_waiting = false;
  const std::set<std::string> unchecked =
      choose_known_good_trial() ? history_.unchecked_workers() : std::set<std::string>();
  for (const std::string& worker : unchecked) {
    if (workers_.has(worker)) {
      is_waiting = true;
    } else if (!history_.account(worker).failed.empty()) {
      retract(worker, history_.account(worker).failed, std::nullopt);
      return Clearance::kReopened;
    }
  }
  if (is_waiting) return Clearance::kWaiting;
  return fail_a_finalist_that_was_wrong_once() ? Clearance::kReopened : Clearance::kDone;
}

// Returns whether a worker that may yet reach this new coordinator has a health check to pass, or a finalist
// to check a second time.
bool WorkerHealth::awaits_a_return() const {
  if (!journal_.was_resumed() || workers_.is_settled()) return false;
  const std::vector<size_t> finalists = results_.finalists();
  return std::ranges::any_of(history_.accounts(), [&](const auto& entry) {
    const std::string& worker = entry.first;
    const auto needs_its_check = [&](size_t trial) {
      const std::set<std::string>& checkers = history_.checkers(trial);
      return checkers.size() < 2 && !checkers.contains(host_device_of(worker));
    };
    return !workers_.has(worker) &&
           (history_.unchecked_workers().contains(worker) || std::ranges::any_of(finalists, needs_its_check));
  });
}

// A wrong result that was retried counts after all, once the worker that saw it has passed a health check.
bool WorkerHealth::fail_a_finalist_that_was_wrong_once() {
  for (const size_t trial : results_.finalists()) {
    for (const WorkerHistory::Retry& retry : history_.retries(trial)) {
      if (retry.status != Status::kWrongResult || !retry.health_checked) continue;
      const Outcome outcome = failure(
          retry.status, "it was wrong once, on " + retry.worker + ", which passes other configurations");
      outcomes_.put(outcomes_.check_key(trial), outcome);
      duplicates_.log_check(trial, {outcome}, false);
      return true;
    }
  }
  return false;
}

}  // namespace tunefarm
