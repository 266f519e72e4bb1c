#include "coordinator/run/run.h"

#include <fmt/format.h>
#include <algorithm>

#include "common/invariant.h"
#include "common/wire/convert.h"
#include "coordinator/run/program_key.h"
#include "db/run_assurance.h"

namespace tunefarm {
namespace {

void note_quarantines(const WorkerHistory& history, wire::Progress::Run& progress) {
  constexpr int kMaxNotes = 20;
  for (const auto& [worker, quarantine] : history.quarantines()) {
    if (progress.notes_size() == kMaxNotes) break;
    const auto& [retracted, reason] = quarantine;
    progress.add_notes(fmt::format("{} was put in quarantine, and {} of its results taken back: {}", worker,
                                   retracted, reason));
  }
}

}  // namespace

Run::Run(RunSetup setup, Context& context, const WorkerPool& workers)
    : setup_(std::move(setup)),
      context_(context),
      space_(std::make_shared<const Space>(space_of(setup_.problem, setup_.sizes, &setup_.device))),
      opening_(opening_of(setup_.problem, *space_)),
      budget_(context.now),
      journal_(setup_, space_->axes(), context, budget_),
      source_(open_source()),
      queue_(journal_),
      outcomes_(setup_, space_->config_at(opening_.baseline), context, *source_, journal_.results(), budget_),
      duplicates_(setup_, *source_, journal_, outcomes_, queue_, budget_),
      jobs_(setup_, space_->config_at(opening_.baseline), *source_, journal_, budget_),
      dispatcher_(setup_, *source_, journal_, outcomes_, duplicates_, queue_, budget_, workers),
      health_(setup_, journal_, jobs_, outcomes_, duplicates_, queue_, workers),
      finals_(setup_, *source_, journal_, jobs_, outcomes_, duplicates_, health_, budget_),
      leaderboard_(setup_, context, *source_, journal_.results(), outcomes_) {
  if (auto* searched = dynamic_cast<SearchSource*>(source_.get()))
    search_.emplace(space_, searched->opening(), *searched, journal_, budget_, duplicates_, dispatcher_);
  renew_outdated_finals();
}

std::unique_ptr<TrialSource> Run::open_source() {
  if (!setup_.is_search()) return std::make_unique<CandidateSource>(*setup_.candidates, journal_);
  return std::make_unique<SearchSource>(setup_, *space_, opening_, context_.store, journal_);
}

// A log of an earlier release holds checks that were less strict, and so a resumed run holds its finals
// again. Such a check has no record, and nothing is stored under today's key.
void Run::renew_outdated_finals() {
  if (setup_.device.is_replay()) return;
  const RunLog& results = run_log();
  bool has_outdated_check = false;
  for (size_t trial = 0; trial < results.extent(); ++trial) {
    const bool may_be_outdated =
        results.is_checked(trial) && results.check_of(trial) == nullptr && !results.awaits_sanitizer(trial);
    if (!may_be_outdated || outcomes_.find(outcomes_.check_key(trial))) continue;
    queue_.enqueue(trial);
    has_outdated_check = true;
  }
  if (has_outdated_check && !results.last_race().empty()) race_again();
}

void Run::set_budgets(std::vector<BudgetLimits> budgets) {
  budget_.set(std::move(budgets));
  const RunLog& results = run_log();
  for (const auto& [trial, outcome] : results.open_failures()) {
    if (outcome.ended_too_soon(budget_.limits(), {})) queue_.enqueue(trial);
  }
  for (const size_t trial : results.machine_bound()) queue_.enqueue(trial);
  for (size_t trial = 0; outcomes_.may_lack_tools() && trial < results.extent(); ++trial) {
    if (results.stands(trial)) queue_.enqueue(trial);
  }
}

void Run::race_again() {
  wire::LogEntry entry;
  entry.set_race_again(true);
  journal_.append(std::move(entry));
}

bool Run::are_trials_done() const {
  return (!search_ || search_->is_over()) && !dispatcher_.has_open_trials();
}

bool Run::advance() {
  constexpr int kMaxSteps = 256;
  is_catching_up_ = false;
  if (finished()) return false;
  for (int step = 0; step < kMaxSteps && !context_.store.is_full(); ++step) {
    if (setup_.is_search()) signature_check_.examine(setup_, *source_, run_log());
    if (dispatcher_.admit_next() || finals_.advance(are_trials_done())) continue;

    // Nothing more can be done without a worker.
    if (setup_.is_search() && finished()) leaderboard_.erase_leader();
    if (setup_.is_search() && !finished()) leaderboard_.store_leader();
    return false;
  }
  is_catching_up_ = true;
  return true;
}

bool Run::has_work() const {
  if (is_catching_up_) return false;
  return dispatcher_.has_trial_to_lease() || !queue_.retrying().empty() || finals_.has_work();
}

std::optional<Job> Run::take_job(const WorkerTraits& worker, const TrialDispatcher::Filter& is_ready) {
  std::optional<Job> job = has_work() ? choose_job(worker, is_ready) : std::nullopt;
  if (job) ++leases_;
  return job;
}

// A test of the worker comes first, then a retry, then a new trial, and then the finals.
std::optional<Job> Run::choose_job(const WorkerTraits& worker, const TrialDispatcher::Filter& is_ready) {
  using Stage = WorkerHealth::Stage;
  Stage stage = are_trials_done() ? Stage::kFinals : Stage::kSearch;
  if (finals_.phase() == Finals::Phase::kLastChecks) stage = Stage::kLastChecks;
  if (std::optional<Job> test = health_.take_job(worker.name, stage)) return test;

  size_t retries_for_others = 0;
  for (const size_t trial : queue_.retrying()) {
    if (trial >= source_->proposed()) break;
    if (!health_.is_for_another(trial, worker.name)) return lease_trial(trial, worker.name);
    ++retries_for_others;
  }

  // A worker that fails everything is fast, and must not run far ahead of those that can contradict it.
  constexpr size_t kMaxRetriesForOthers = 8;
  if (retries_for_others < kMaxRetriesForOthers) {
    const std::vector<size_t> trials = dispatcher_.choose_trials(worker, is_ready);
    if (!trials.empty()) return lease_with_upcoming(trials, worker.name);
  }
  return finals_.take_job(worker.name);
}

// A run of given candidates has its clock running while a trial is leased. That of a search is paced jointly
// with the other sizes'.
void Run::pace_own_clock() {
  if (!search_) budget_.set_pace(queue_.has_leases() ? 1 : 0);
}

Job Run::lease_trial(size_t trial, const std::string& worker) {
  queue_.lease(trial);
  pace_own_clock();
  Job job = jobs_.make(JobKind::kTrial, {trial});
  if (journal_.drift().is_due(host_device_of(worker))) jobs_.add_canary(job, worker, std::nullopt);
  return job;
}

Job Run::lease_with_upcoming(const std::vector<size_t>& trials, const std::string& worker) {
  Job job = lease_trial(trials[0], worker);
  for (size_t i = 1; i < trials.size(); ++i) {
    queue_.promise(trials[i], worker);
    *job.task.add_upcoming() = to_wire(source_->config_of(trials[i]));
  }
  return job;
}

bool Run::note_compiling(const Job& job, double compiled_ms) {
  // Ending a compile costs its runner, so one that has only just begun may finish past the budget.
  constexpr double kStragglerMs = 1000;
  if (job.kind != JobKind::kTrial) return true;
  const size_t trial = job.trials[0];
  queue_.set_compiled_ms(trial, compiled_ms);
  return compiled_ms < kStragglerMs || dispatcher_.is_allowed(trial) ||
         !journal_.history().retries(trial).empty();
}

const std::string& Run::program_of(size_t trial) {
  const auto known = programs_.find(trial);
  if (known != programs_.end()) return known->second;
  return programs_.emplace(trial, program_key(setup_, source_->config_of(trial))).first->second;
}

wire::Task Run::build_task(size_t trial) const {
  wire::Task task = jobs_.make(JobKind::kTrial, {trial}).task;
  task.set_kind(wire::Task::COMPILE);
  task.clear_cutoff_ms();
  return task;
}

void Run::fail_unbuilt(size_t trial, const Outcome& failure, const std::string& worker) {
  queue_.lease(trial);
  queue_.release(trial);
  TrialResult result{failure};
  result.outcome.worker = worker;

  // A compile that times out has already been tried twice, and would keep a device waiting for long.
  if (failure.status != Status::kTimeout && health_.retry_failure(trial, result, /*blames_problem=*/false))
    return queue_.enqueue(trial);
  outcomes_.put(outcomes_.trial_key(trial), result.outcome);
  log_measured({.kind = JobKind::kTrial, .trials = {trial}}, result, std::nullopt);
}

void Run::release(const Job& job) {
  ensure(leases_ > 0, "a job is leased before it is released");
  --leases_;
  if (job.tests_worker()) {
    health_.release(job);
  } else if (job.kind == JobKind::kTrial) {
    queue_.release(job.trials[0]);
    pace_own_clock();
  } else {
    finals_.release(job);
  }
}

void Run::give_back(const Job& job) {
  release(job);
  if (job.kind == JobKind::kTrial) queue_.enqueue(job.trials[0]);
}

void Run::complete(const Job& job, const JobResult& result, const std::string& worker) {
  ensure(!job.tests_worker(), "the lease manager judges the tests of workers");
  release(job);
  has_used_a_device_ = true;

  // A job of the finals no longer counts where one of its trials has failed or been retracted meanwhile.
  const auto has_passed = [&](size_t trial) { return run_log().passed(trial); };
  if (job.kind != JobKind::kTrial && !std::ranges::all_of(job.trials, has_passed)) return;

  const bool failed = result.has_failed();
  if (job.is_race() && !failed) return finals_.log_race(job, result, worker, context_.now);
  if (job.kind == JobKind::kSanitize)
    return finals_.log_sanitizing(job.trials[0], result.outcomes[0], worker);

  // What is left is about one trial: a measurement, a check, or a failure in a race.
  const size_t trial = job.trials[failed ? result.failed_place : 0];
  TrialResult of_trial{result.outcomes[0], result.is_machine_bound};
  of_trial.outcome.worker = worker;
  const bool is_measurement = job.kind == JobKind::kTrial || job.kind == JobKind::kRepeat;
  if (failed && health_.retry_failure(trial, of_trial, result.problem_fault.has_value())) {
    if (is_measurement) queue_.enqueue(trial);
    if (job.is_race()) finals_.note_failed_race(worker);
    return;
  }
  if (result.problem_fault) throw InputError(of_trial.outcome.evidence);

  if (job.kind == JobKind::kCheck && !failed && of_trial.outcome.check)
    finals_.share_check(trial, *of_trial.outcome.check, worker);
  // A passed check tells the readers of the log whether a sanitizer must follow.
  of_trial.outcome.awaits_sanitizer =
      job.kind == JobKind::kCheck && !failed && is_sent_to_sanitizer(setup_.problem, setup_.device);

  // What another machine might pass is logged, but not kept for other runs.
  if (!result.is_machine_bound)
    outcomes_.put(is_measurement ? outcomes_.trial_key(trial) : outcomes_.check_key(trial), of_trial.outcome);
  if (is_measurement) return log_measured(job, of_trial, result.canary_ms);
  duplicates_.log_check(trial, of_trial, false);
}

void Run::log_measured(const Job& job, const TrialResult& result, std::optional<double> canary_ms) {
  const size_t trial = job.trials[0];
  wire::LogEntry entry = measured_entry(trial, source_->config_of(trial), result);
  entry.mutable_measured()->set_is_repeat(job.kind == JobKind::kRepeat);
  if (job.canary && canary_ms) {
    entry.mutable_measured()->mutable_reading()->set_trial(*job.canary);
    entry.mutable_measured()->mutable_reading()->set_time_ms(*canary_ms);
  }
  has_ended_a_trial_ = true;
  programs_.erase(trial);
  journal_.append(std::move(entry));
  duplicates_.on_measured(trial, result);
}

std::optional<double> Run::best_ms() const {
  if (run_log().suspicion()) return std::nullopt;
  const std::optional<double> so_far_ms = run_log().best_ms();
  if (!so_far_ms || !finished()) return so_far_ms;
  return run_log().standings().at(0).timing.time_ms;
}

wire::Progress::Run Run::progress() const {
  const RunLog& results = run_log();
  wire::Progress::Run run;
  run.set_id(setup_.id);
  *run.mutable_device() = to_wire(setup_.device);
  *run.mutable_sizes() = to_wire(setup_.sizes);

  run.set_done(results.done() - results.voided().size());
  run.set_failed(results.failed());
  if (const std::optional<size_t> planned = source_->planned(budget_.largest()))
    run.set_planned(std::max(queue_.begun(), *planned));
  if (const std::optional<double> time_ms = best_ms()) run.set_best_ms(*time_ms);
  run.set_spent_s(budget_.spent_s());
  run.set_busy(static_cast<uint32_t>(leases_));
  run.set_finals(are_trials_done());
  run.set_log_length(results.log_length());
  run.set_finished(finished());

  source_->describe(budget_.largest(), run);
  note_quarantines(journal_.history(), run);
  if (health_.is_kernel_unsteady())
    run.add_notes("configurations that passed fail at times on every worker: the kernel may have a race");
  return run;
}

}  // namespace tunefarm
