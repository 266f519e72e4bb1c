#include "coordinator/run/job_factory.h"

#include <algorithm>

#include "common/invariant.h"
#include "common/wire/convert.h"
#include "coordinator/run/outcome_cache.h"

namespace tunefarm {
namespace {

// Returns false where a trial that cannot win must still be measured in full.
bool may_stop_trials_early(const Problem& problem) {
  const KernelSpec* kernel = problem.kernel();
  return problem.ranks_by_time() && (kernel == nullptr || !(kernel->samples || kernel->measures_energy));
}

}  // namespace

Job JobFactory::make(JobKind kind, std::vector<size_t> trials) const {
  Job job{.kind = kind, .trials = std::move(trials)};
  ensure(job.is_race() ? !job.trials.empty() : job.trials.size() == 1, "only a race has several trials");

  wire::Task& task = job.task;
  task.set_kind(wire::Task::MEASURE);
  if (kind == JobKind::kCheck) task.set_kind(wire::Task::CHECK);
  if (kind == JobKind::kSanitize) task.set_kind(wire::Task::SANITIZE);
  if (job.is_race()) task.set_kind(wire::Task::RACE);
  task.set_problem_hash(setup_.problem.hash);
  for (const size_t trial : job.trials) *task.add_configs() = to_wire(source_.config_of(trial));
  const std::vector<Sizes> all_sizes = kind == JobKind::kCheck
                                           ? sizes_to_check(setup_, source_.config_of(job.trials[0]))
                                           : std::vector{setup_.sizes};
  for (const Sizes& sizes : all_sizes) *task.add_sizes() = to_wire(sizes);
  *task.mutable_baseline() = to_wire(baseline_);
  task.set_compile_limit_s(budget_.limits().compile_s);
  task.set_launch_limit_s(budget_.limits().launch_s);

  // The best time so far lets the worker stop sampling a variant that is clearly slower.
  const std::optional<double> best_ms = journal_.results().best_ms();
  if (best_ms && task.kind() == wire::Task::MEASURE && may_stop_trials_early(setup_.problem))
    task.set_cutoff_ms(*best_ms);
  return job;
}

// It is the very task that the trial passed, with twice the time limits in case of interference. Every launch
// is slower than a cut-off of 0, so the worker takes a single sample of a long one.
Job JobFactory::make_worker_test(JobKind kind, size_t trial, double usual_ms) const {
  Job job = make(kind, {trial});
  ensure(job.tests_worker(), "a test of a worker is a health check or a vote");
  job.task.set_compile_limit_s(2 * budget_.limits().compile_s);
  job.task.set_launch_limit_s(2 * budget_.limits().launch_s);
  job.task.set_cutoff_ms(0);
  job.known_good_ms = usual_ms;
  return job;
}

Job JobFactory::make_race(JobKind kind, std::vector<size_t> trials, double seconds) const {
  Job job = make(kind, std::move(trials));
  ensure(job.is_race(), "a race is a qualifying round or the final one");
  if (kind == JobKind::kQualifier) job.task.set_places(RunLog::kFinalists);
  job.task.set_first_holds(setup_.first_holds && job.trials[0] == 0);
  job.task.set_contest_s(seconds);
  return job;
}

Job JobFactory::make_short_check(size_t trial, const CheckRecord& shared) const {
  Job job = make(JobKind::kCheck, {trial});
  job.task.set_size_condition(shared.coverage.condition.value());
  // The first size is the tuned one, which is always checked.
  for (int index = job.task.sizes_size() - 1; index > 0; --index) {
    if (std::ranges::count(shared.coverage.passed, sizes_from(job.task.sizes(index))) > 0)
      job.task.mutable_sizes()->DeleteSubrange(index, 1);
  }
  return job;
}

Job JobFactory::make_sanitizing(size_t trial) const {
  Job job = make(JobKind::kSanitize, {trial});
  const CheckRecord* check = journal_.results().check_of(trial);
  if (check != nullptr && check->coverage.condition) job.task.set_size_condition(*check->coverage.condition);
  return job;
}

void JobFactory::add_canary(Job& job, const std::string& worker, std::optional<double> share_to_wait) const {
  constexpr double kMaxPatienceSeconds = 60;

  // A retry gets no canary, which may have caused the failure. Other objectives do not follow its time.
  const DriftMonitor& drift = journal_.drift();
  const auto is_retried = [&](size_t trial) { return !journal_.history().retries(trial).empty(); };
  if (!drift.trial() || std::ranges::any_of(job.trials, is_retried) || !setup_.problem.ranks_by_time())
    return;
  job.canary = drift.trial();
  wire::Task::Canary& canary = *job.task.mutable_canary();
  *canary.mutable_config() = to_wire(source_.config_of(*job.canary));

  const std::optional<double> quiet_ms =
      share_to_wait ? drift.max_quiet_ms(host_device_of(worker)) : std::nullopt;
  if (!quiet_ms) return;
  canary.set_max_ms(*quiet_ms + setup_.jitter_ms());
  canary.set_patience_s(std::min(*share_to_wait * budget_.spent_s(), kMaxPatienceSeconds));
}

}  // namespace tunefarm
