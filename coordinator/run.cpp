#include "coordinator/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/hash.h"
#include "common/problem/plan.h"
#include "common/wire/convert.h"
#include "coordinator/warm_start.h"

namespace tunefarm {

Run::Run(Setup setup, Store& store, Batch& batch)
    : setup_(std::move(setup)),
      store_(store),
      batch_(batch),
      device_class_(setup_.device.device_class()),
      space_(space_of(setup_.problem, setup_.sizes, &setup_.device)),
      opening_(opening_of(setup_.problem, space_)),
      space_size_(space_.quick_count().value_or(INFINITY)),
      now_(setup_.now) {
  check_launches(setup_.problem, setup_.sizes, setup_.device, space_, opening_.baseline);
  search_.emplace(space_, opening_, setup_.search,
                  read_prior(store_, resume_or_begin(), space_, opening_.baseline, prior_summary_));
}

// Returns the warm start that the run began with.
wire::LogEntry::WarmStart Run::resume_or_begin() {
  wire::LogEntry first;
  store_.read_log(setup_.id, Store::kWholeLog, [&](const wire::LogEntry& entry) {
    if (ledger_.log_length() == 0) first = entry;
    ledger_.apply(entry);
    if (!entry.has_measured()) return;
    const std::optional<Point> point = space_.point_of(config_from(entry.measured().config()));
    if (!point) throw InputError("the campaign's log holds a configuration outside its space; use --fresh");
    logged_points_[entry.measured().trial()] = *point;
  });
  begun_ = ledger_.extent();
  spent_s_ = ledger_.spent_s();
  if (ledger_.log_length() > 0) return first.warm_start();

  wire::Run record = run_record(setup_.id, setup_.device, setup_.sizes, space_.axes());
  record.set_campaign(setup_.campaign);
  record.set_source_hash(source_hash());
  record.set_verified(setup_.problem.verified && !setup_.device.is_replay());
  record.set_started_us(static_cast<int64_t>(now_ * 1e6));
  batch_.runs.emplace_back(setup_.problem.name, std::move(record));
  if (setup_.warm) {
    *first.mutable_warm_start() = choose_warm_start(store_, setup_.problem, setup_.device, setup_.sizes);
    log(first);
  }
  return first.warm_start();
}

std::vector<Sizes> Run::sizes_to_check(const Config& config) const {
  return allowed_check_sizes(setup_.problem, setup_.sizes, config, setup_.device);
}

std::string Run::key_of(size_t trial) const {
  return trial_key(setup_.problem, setup_.sizes, config_of(trial), setup_.device);
}

std::string Run::check_key(const Config& config) const {
  Hasher hasher;
  hasher.add("check");
  for (const Sizes& sizes : sizes_to_check(config)) {
    hasher.add(trial_key(setup_.problem, sizes, config, setup_.device));
  }
  return hasher.hex();
}

void Run::set_budgets(std::vector<Budget> budgets) {
  budgets_ = std::move(budgets);
  limits_ = {0, 0};
  for (const Budget& budget : budgets_) {
    limits_ = {std::max(limits_.compile_s, budget.limits.compile_s),
               std::max(limits_.launch_s, budget.limits.launch_s)};
  }
  finished_ = false;
  for (const auto& [trial, outcome] : ledger_.open_failures()) {
    if (outcome.ended_too_soon(limits_, {}) && !measuring_.contains(trial)) waiting_.insert(trial);
  }
}

void Run::pass_time(double now) {
  if (!measuring_.empty()) spent_s_ += now - now_;
  now_ = now;
}

// Patience is reckoned from the results in order, so where it ends does not depend on the workers.
bool Run::within_budget(size_t trial) const {
  const size_t since_best = trial - std::min(trial, ledger_.last_improvement());
  return trial == 0 || trial < begun_ || std::ranges::any_of(budgets_, [&](const Budget& budget) {
           return (!budget.trials || trial < *budget.trials) &&
                  (!budget.seconds || spent_s_ < *budget.seconds) &&
                  (!budget.patience || since_best <= *budget.patience);
         });
}

bool Run::has_trial_to_lease() const {
  return !waiting_.empty() && *waiting_.begin() < search_->points().size() &&
         within_budget(*waiting_.begin());
}

bool Run::search_is_over() const {
  return measuring_.empty() && !has_trial_to_lease() &&
         (space_used_up_ || !within_budget(search_->points().size()));
}

std::optional<wire::Outcome> Run::reusable(const std::string& key) {
  std::optional<wire::Outcome> stored = setup_.fresh ? std::nullopt : store_.find_outcome(key);
  if (stored && from_wire(*stored).ended_too_soon(limits_, ledger_.best_ms())) stored.reset();
  return stored;
}

// Stays one trial ahead of the workers, and no more, so that a time budget leaves little unused.
bool Run::propose() {
  const size_t trial = search_->points().size();
  if (space_used_up_ || (has_trial_to_lease() && trial >= begun_) || !within_budget(trial) ||
      ledger_.prefix() < search_->results_needed(trial)) {
    return false;
  }
  const auto logged = logged_points_.extract(trial);
  space_used_up_ = !search_->propose([&](size_t i) { return ledger_.observed_ms(i); },
                                     logged ? &logged.mapped() : nullptr);
  if (space_used_up_ || logged) return true;
  if (const std::optional<wire::Outcome> stored = reusable(key_of(trial))) {
    log_measured(trial, *stored, true);
    begun_ = std::max(begun_, trial + 1);
  } else {
    waiting_.insert(trial);
  }
  return true;
}

bool Run::advance() {
  constexpr int kMostSteps = 256;
  for (int step = 0; step < kMostSteps; ++step) {
    if (finished_) return false;
    check_launches_fit();
    if (!propose() && !advance_finals()) return false;
  }
  return true;
}

// True where it changed the ledger.
bool Run::advance_finals() {
  if (!search_is_over() || racing_) return false;
  const std::vector<size_t> finalists = ledger_.finalists();
  for (const size_t trial : finalists) {
    if (ledger_.is_checked(trial) || checking_.contains(trial) || to_check_.contains(trial)) continue;
    if (const std::optional<wire::Outcome> stored = reusable(check_key(config_of(trial)))) {
      log_checked(trial, *stored);
      return true;
    }
    to_check_.insert(trial);
  }
  const bool all_checked = to_check_.empty() && checking_.empty();
  to_race_ = all_checked && !finalists.empty() && ledger_.standings().empty();
  if (all_checked && !to_race_) {
    publish();
    finished_ = true;
  }
  return false;
}

// Macros can change a kernel's signature. So a launch that does not fit is the problem file's mistake only if
// it has fitted no earlier trial; otherwise it is that one variant's failure.
void Run::check_launches_fit() {
  for (; examined_for_fit_ < std::min(ledger_.prefix(), search_->points().size()); ++examined_for_fit_) {
    const size_t trial = examined_for_fit_;
    if (launches_that_fit_.size() == setup_.problem.launches.size()) continue;
    if (ledger_.status(trial) == Status::kOk || ledger_.status(trial) == Status::kWrongResult) {
      const Plan plan = plan_variant(setup_.problem, setup_.sizes, config_of(trial), setup_.device);
      for (const BoundLaunch& launch : plan.launches) launches_that_fit_.insert(launch.index);
    }
    const auto failure = ledger_.open_failures().find(trial);
    if (failure == ledger_.open_failures().end()) continue;
    const std::optional<uint32_t> launch = failure->second.misfit_launch;
    if (launch && *launch < setup_.problem.launches.size() && !launches_that_fit_.contains(*launch)) {
      throw InputError(setup_.problem.launches[*launch].place, failure->second.evidence);
    }
  }
}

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
  if (const std::optional<double> best = ledger_.best_ms(); best && kind == wire::Task::MEASURE) {
    task.set_cutoff_ms(*best);
  }
  return {std::move(trials), std::move(task)};
}

std::optional<Job> Run::take_job() {
  advance();
  if (has_trial_to_lease()) {
    const size_t trial = *measuring_.insert(waiting_.extract(waiting_.begin())).position;
    begun_ = std::max(begun_, trial + 1);
    return job_for(wire::Task::MEASURE, {trial});
  }
  if (!to_check_.empty()) {
    return job_for(wire::Task::CHECK, {*checking_.insert(to_check_.extract(to_check_.begin())).position});
  }
  if (!to_race_ || !search_is_over()) return std::nullopt;
  to_race_ = false;
  racing_ = true;
  return job_for(wire::Task::RACE, ledger_.finalists());
}

void Run::give_back(const Job& job) {
  if (job.task.kind() == wire::Task::MEASURE) waiting_.insert(measuring_.extract(job.trials[0]));
  if (job.task.kind() == wire::Task::CHECK) checking_.erase(job.trials[0]);
  if (job.task.kind() == wire::Task::RACE) racing_ = false;
}

void Run::complete(const Job& job, const wire::Answer& answer) {
  if (!answer.problem_fault().empty()) throw InputError(answer.problem_fault());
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

  const size_t trial = job.trials[failed ? answer.failed_config() : 0];
  if (job.task.kind() == wire::Task::MEASURE) {
    measuring_.erase(trial);
    batch_.outcomes.emplace_back(key_of(trial), answer.outcomes(0));
    log_measured(trial, answer.outcomes(0), false);
    return;
  }
  give_back(job);
  if (failed || job.task.kind() == wire::Task::CHECK) {
    batch_.outcomes.emplace_back(check_key(config_of(trial)), answer.outcomes(0));
    log_checked(trial, answer.outcomes(0));
    return;
  }
  wire::LogEntry entry;
  entry.mutable_raced()->mutable_trials()->Add(job.trials.begin(), job.trials.end());
  for (const wire::Outcome& outcome : answer.outcomes()) {
    *entry.mutable_raced()->add_timings() = outcome.timing();
  }
  log(std::move(entry));
}

void Run::log(wire::LogEntry entry) {
  entry.set_spent_s(spent_s_);
  ledger_.apply(entry);
  batch_.log.emplace_back(setup_.id, std::move(entry));
}

void Run::log_measured(size_t trial, const wire::Outcome& outcome, bool reused) {
  wire::LogEntry entry;
  wire::LogEntry::Measured& measured = *entry.mutable_measured();
  measured.set_trial(trial);
  *measured.mutable_config() = to_wire(config_of(trial));
  *measured.mutable_outcome() = outcome;
  measured.set_reused(reused);
  log(std::move(entry));
}

void Run::log_checked(size_t trial, const wire::Outcome& outcome) {
  wire::LogEntry entry;
  entry.mutable_checked()->set_trial(trial);
  *entry.mutable_checked()->mutable_outcome() = outcome;
  log(std::move(entry));
}

Profile Run::profile_of(const Ledger::Standing& winner) const {
  const Problem& problem = setup_.problem;
  Profile profile;
  profile.name = problem.name;
  profile.source_hash = source_hash();
  profile.problem_hash = problem.hash;
  profile.campaign = setup_.campaign;
  profile.device = setup_.device;
  profile.sizes = setup_.sizes;
  profile.config = config_of(winner.trial);
  profile.check_key = check_key(profile.config);
  profile.timing = winner.timing;
  profile.verified = problem.verified && !setup_.device.is_replay();
  profile.checked_sizes = sizes_to_check(profile.config);
  if (problem.flops) profile.flops = problem.flops->number(scope_of(setup_.sizes));
  if (problem.bytes) profile.bytes = problem.bytes->number(scope_of(setup_.sizes));
  profile.finished_at = static_cast<int64_t>(now_);
  return profile;
}

// A short campaign must not undo a long one: the stored profile stays where it is faster, was measured and
// checked as ours would be, and this run has neither raced nor failed it.
void Run::publish() {
  const Problem& problem = setup_.problem;
  const std::vector<Ledger::Standing> standings = ledger_.standings();
  const std::optional<Profile> stored =
      store_.find_profile(problem.name, source_hash(), setup_.device, setup_.sizes);
  const std::optional<Point> point = stored ? space_.point_of(stored->config) : std::nullopt;
  const size_t trial =
      point ? static_cast<size_t>(std::ranges::find(search_->points(), *point) - search_->points().begin())
            : 0;
  const bool comparable = point && space_.contains(*point) && check_key(stored->config) == stored->check_key;
  const bool tried = point && ledger_.is_measured(trial);
  const bool failed =
      tried && ledger_.status(trial) != Status::kOk && ledger_.status(trial) != Status::kTimeout;
  profile_note_.clear();
  if (standings.empty()) {
    if (failed) batch_.withdrawn_profiles.push_back(*stored);
    return;
  }

  wire::CurrentSource current;
  current.set_source_hash(source_hash());
  *current.mutable_main_size() = to_wire(problem.main_size);
  batch_.current_sources.emplace_back(problem.name, std::move(current));
  const bool raced = tried && std::ranges::count(standings, trial, &Ledger::Standing::trial) > 0;
  if (stored && stored->verified && !problem.verified) {
    profile_note_ = "the stored profile stays: it is verified, and this campaign's winner is not";
  } else if (comparable && !setup_.fresh && !failed && !raced &&
             stored->timing.time_ms < standings[0].timing.time_ms) {
    profile_note_ = fmt::format("the stored profile stays: an earlier campaign's winner took {:.4g} ms",
                                stored->timing.time_ms);
  } else if (!comparable || stored->timing.samples_ms != standings[0].timing.samples_ms) {
    batch_.profiles.push_back(profile_of(standings[0]));
  }
}

wire::Progress::Run Run::progress() const {
  wire::Progress::Run run;
  run.set_id(setup_.id);
  *run.mutable_device() = to_wire(setup_.device);
  *run.mutable_sizes() = to_wire(setup_.sizes);
  run.set_done(ledger_.done());
  run.set_failed(ledger_.failed());
  const Budget& budget = budgets_.front();
  const Count planned =
      std::min(space_size_, budget.trials ? static_cast<Count>(*budget.trials) : space_size_);
  if ((budget.trials || !(budget.seconds || budget.patience)) && planned < 0x1p63L) {
    run.set_planned(std::max(begun_, static_cast<size_t>(planned)));
  }
  if (const std::optional<double> best = ledger_.best_ms()) run.set_best_ms(*best);
  run.set_spent_s(spent_s_);
  if (budget.seconds) run.set_time_budget_s(*budget.seconds);
  run.set_finals(search_is_over());
  run.set_log_length(ledger_.log_length());
  run.set_finished(finished_);
  run.mutable_prior()->Add(prior_summary_.begin(), prior_summary_.end());
  for (const std::string& note : {opening_.note, profile_note_}) {
    if (!note.empty()) run.add_notes(note);
  }
  return run;
}

}  // namespace tunefarm
