// The jobs that a run gives out, and the answers that it takes in.
#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {

Job Run::job_for(wire::Task::Kind kind, std::vector<size_t> trials) const {
  wire::Task task;
  task.set_kind(kind);
  task.set_problem_hash(setup_.problem.hash);
  for (const size_t trial : trials) *task.add_configs() = to_wire(config_of(trial));
  for (const Sizes& sizes :
       kind == wire::Task::CHECK ? sizes_to_check(config_of(trials[0])) : std::vector{setup_.sizes}) {
    *task.add_sizes() = to_wire(sizes);
  }
  *task.mutable_baseline() = to_wire(space_.config_at(opening_.baseline));
  task.set_compile_limit_s(limits_.compile_s);
  task.set_launch_limit_s(limits_.launch_s);
  if (const std::optional<double> best = run_log_.best_ms();
      best && kind == wire::Task::MEASURE && setup_.problem.ranks_by_time()) {
    task.set_cutoff_ms(*best);
  }
  return {std::move(trials), std::move(task), {}};
}

bool Run::has_work() {
  if (catching_up_ || advance()) return false;
  return has_trial_to_lease() || !retried_.empty() || !to_repeat_.empty() || !to_check_.empty() ||
         !to_race_.empty() || closing_;
}

std::optional<Job> Run::take_job(const std::string& worker, size_t lookahead) {
  std::optional<Job> job = has_work() ? choose_job(worker, lookahead) : std::nullopt;
  if (job) ++leases_;
  return job;
}

std::optional<Job> Run::choose_job(const std::string& worker, size_t lookahead) {
  // A worker that fails everything is fast, and must not run far ahead of those that can contradict it.
  constexpr size_t kMaxOpenDoubts = 8;
  if (must_prove_itself(worker)) return known_good_job(*health_check_trial());
  if (is_asked_to_vote(worker)) {
    ++votes_leased_;
    Job job = known_good_job(*health_check_trial());
    job.is_vote = true;
    return job;
  }
  size_t open_retries = 0;
  for (const size_t trial : retried_) {
    if (trial >= proposed()) break;
    if (!is_for_another(trial, worker)) return begin_measuring(trial, worker);
    ++open_retries;
  }
  if (has_trial_to_lease() && open_retries < kMaxOpenDoubts) return begin_next_trial(worker, lookahead);
  return choose_finals_job(worker);
}

Job Run::begin_measuring(size_t trial, const std::string& worker) {
  waiting_.erase(trial);
  promised_.erase(trial);
  retried_.erase(trial);
  if (measuring_.empty()) measuring_since_ = context_.now;
  measuring_.insert(trial);
  begun_ = std::max(begun_, trial + 1);
  Job job = job_for(wire::Task::MEASURE, {trial});
  if (drift_.is_due(host_device_of(worker))) add_canary(job, worker, 0);
  return job;
}

void Run::release(const Job& job) {
  --leases_;
  if (job.is_vote) --votes_leased_;
  if (job.known_good_ms) return;
  if (job.is_repeat) {
    repeating_.erase(job.trials[0]);
  } else if (job.task.kind() == wire::Task::MEASURE) {
    if (measuring_.size() == 1) spent_before_s_ = spent_s();
    measuring_.erase(job.trials[0]);
  }
  if (job.task.kind() == wire::Task::CHECK) checking_.erase(job.trials[0]);
  if (job.task.kind() == wire::Task::RACE) racing_ = false;
}

void Run::give_back(const Job& job) {
  release(job);
  if (job.measures_a_trial()) enqueue(job.trials[0]);
}

void Run::check_answer(const Job& job, const wire::Answer& answer) {
  if (!answer.problem_fault().empty()) return;
  size_t passed = 0;
  for (const wire::Outcome& record : answer.outcomes()) {
    const Outcome outcome = from_wire(record);
    if (outcome.ok() && (outcome.timing || job.task.kind() == wire::Task::CHECK)) ++passed;
  }
  const bool failed = answer.outcomes_size() == 1 && answer.outcomes(0).status() != wire::Outcome::OK;
  if (failed ? answer.failed_config() >= job.trials.size()
             : passed != job.trials.size() || passed != static_cast<size_t>(answer.outcomes_size())) {
    throw MalformedRecord("the answer does not fit the task");
  }
  std::vector<uint32_t> configs(job.trials.size());
  std::iota(configs.begin(), configs.end(), 0);
  if (!answer.order().empty() && !std::ranges::is_permutation(answer.order(), configs))
    throw MalformedRecord("the answer's order does not fit the task");
}

void Run::complete(const Job& job, const wire::Answer& answer, const std::string& worker) {
  release(job);
  const wire::Task::Kind kind = job.task.kind();
  const auto stands = [&](size_t trial) { return run_log_.passed(trial); };
  if ((kind != wire::Task::MEASURE || job.is_repeat) && !std::ranges::all_of(job.trials, stands)) return;

  const bool blames_problem = !answer.problem_fault().empty();
  wire::Outcome outcome = bounded(
      blames_problem ? to_wire(failure(Status::kLaunchError, answer.problem_fault())) : answer.outcomes(0));
  outcome.set_worker(worker);
  outcome.set_machine_bound(answer.machine_bound());
  const bool failed = outcome.status() != wire::Outcome::OK;
  const size_t trial = job.trials[failed && !blames_problem ? answer.failed_config() : 0];
  if (failed && retries(trial, outcome, answer)) {
    if (kind == wire::Task::MEASURE) enqueue(trial);
    if (kind == wire::Task::RACE) failed_racer_ = worker;
    return;
  }
  if (blames_problem) throw InputError(outcome.evidence());

  if (kind == wire::Task::RACE && !failed) return log_race(job, answer, worker);
  if (!answer.machine_bound()) {
    context_.batch.outcomes[kind == wire::Task::MEASURE ? key_of(trial) : check_key(config_of(trial))] =
        outcome;
  }
  return kind == wire::Task::MEASURE ? log_measured(job, outcome, answer.canary_ms())
                                     : log_checked(trial, outcome, false);
}

// What a worker sends must not make a log entry of any size.
wire::Outcome Run::bounded(const wire::Outcome& sent) {
  constexpr size_t kMaxSamples = 4096;
  constexpr size_t kMaxTextBytes = 32 << 10;
  Outcome outcome = from_wire(sent);
  if (outcome.timing && outcome.timing->samples_ms.size() > kMaxSamples)
    outcome.timing->samples_ms.resize(kMaxSamples);
  if (outcome.timing && sent.timing().metrics().ByteSizeLong() > kMaxTextBytes)
    outcome.timing->metrics.clear();
  if (outcome.evidence.size() > kMaxTextBytes) outcome.evidence.resize(kMaxTextBytes);
  if (outcome.extras.size() > kMaxTextBytes) outcome.extras.clear();
  if (sent.resources().ByteSizeLong() + sent.conditions().ByteSizeLong() > kMaxTextBytes)
    outcome.resources = outcome.conditions = {};
  if (sent.analysis().ByteSizeLong() > kMaxTextBytes) outcome.analysis.reset();
  return to_wire(outcome);
}

void Run::log_measured(const Job& job, const wire::Outcome& outcome, double canary_ms) {
  constexpr double kMinMs = 1e-9;
  constexpr double kMaxMs = 1e12;
  wire::LogEntry entry = measured_entry(job.trials[0], outcome);
  entry.mutable_measured()->set_is_repeat(job.is_repeat);
  if (job.canary && canary_ms > kMinMs && canary_ms < kMaxMs) {
    entry.mutable_measured()->mutable_reading()->set_trial(*job.canary);
    entry.mutable_measured()->mutable_reading()->set_time_ms(canary_ms);
  }
  ++measured_here_;
  log(std::move(entry));
  fail_duplicates(job.trials[0], outcome);
  release_followers(job.trials[0]);
}

void Run::log_checked(size_t trial, const wire::Outcome& outcome, bool reused) {
  wire::LogEntry entry;
  entry.mutable_checked()->set_reused(reused);
  entry.mutable_checked()->set_trial(trial);
  *entry.mutable_checked()->mutable_outcome() = outcome;
  log(std::move(entry));
  fail_duplicates(trial, outcome);
}

}  // namespace tunefarm
