#include "coordinator/run.h"

#include <algorithm>
#include <cmath>

#include "common/hash.h"
#include "common/wire/convert.h"
#include "coordinator/warm_start.h"
#include "problem/plan.h"
#include "problem/verification.h"

namespace tunefarm {

Run::Run(Setup setup, Context& context, const WorkerPool& workers)
    : setup_(std::move(setup)),
      context_(context),
      workers_(workers),
      device_class_(setup_.device.device_class()),
      space_(space_of(setup_.problem, setup_.sizes, &setup_.device)),
      opening_(opening_of(setup_.problem, space_)),
      space_size_(setup_.candidates ? INFINITY : space_.quick_count().value_or(INFINITY)) {
  if (setup_.candidates) {
    resume_or_begin();
    add_candidates();
    return;
  }
  check_launches(setup_.problem, setup_.sizes, setup_.device, space_, opening_.baseline);
  if (!setup_.device.is_replay() && !setup_.problem.launches.empty()) duplicates_.emplace(setup_.problem);
  resume_or_begin();
  search_.emplace(
      space_, opening_, setup_.search,
      read_prior(context_.store, run_log_.warm_start(), space_, opening_.baseline, prior_summary_));
}

wire::Run Run::record_of_run() const {
  wire::Run record = run_record(setup_.id, setup_.device, setup_.sizes, space_.axes());
  record.set_campaign(setup_.campaign);
  record.set_source_hash(source_hash_of(setup_.problem, setup_.device));
  if (!setup_.device.is_replay()) {
    record.set_recipe_hash(setup_.problem.recipe_hash);
    *record.mutable_verification() = to_wire(verification_of(setup_.problem, setup_.sizes));
  }
  record.set_cost_name(setup_.problem.cost_name());
  record.set_is_listed(setup_.candidates.has_value());
  record.set_verified(setup_.problem.verified && !setup_.device.is_replay());
  record.set_started_us(started_us_);
  record.set_has_wrong_result(run_log_.has_wrong_result());
  return record;
}

void Run::resume_or_begin() {
  context_.store.read_log(setup_.id, Store::kWholeLog, [&](const wire::LogEntry& entry) {
    apply(entry);
    if (!entry.has_measured() || setup_.candidates) return;
    const std::optional<Point> point = space_.point_of(config_from(entry.measured().config()));
    if (!point) throw InputError("the campaign's log holds a configuration outside its space; use --fresh");
    logged_points_[entry.measured().trial()] = *point;
  });
  begun_ = run_log_.extent();
  spent_before_s_ = run_log_.spent_s();
  for (const size_t trial : run_log_.voided()) enqueue(trial);
  was_resumed_ = run_log_.log_length() > 0;

  const std::optional<wire::Run> stored =
      was_resumed_ ? context_.store.find_run(setup_.problem.name, setup_.id) : std::nullopt;
  started_us_ = stored ? stored->started_us() : static_cast<int64_t>(context_.now * 1e6);
  if (!stored) context_.batch.runs.emplace_back(setup_.problem.name, record_of_run());
  if (setup_.warm && !was_resumed_) {
    wire::LogEntry first;
    *first.mutable_warm_start() =
        choose_warm_start(context_.store, setup_.problem, setup_.device, setup_.sizes);
    log(std::move(first));
  }
}

void Run::race_again() {
  wire::LogEntry entry;
  entry.set_race_again(true);
  log(std::move(entry));
}

void Run::add_candidates() {
  std::set<std::string> known;
  for (const Profile::Candidate& candidate : run_log_.candidates())
    known.insert(config_key(candidate.config));
  wire::LogEntry entry;
  for (const Profile::Candidate& candidate : *setup_.candidates) {
    if (known.insert(config_key(candidate.config)).second)
      *entry.mutable_candidates()->add_items() = to_wire(candidate);
  }
  if (entry.has_candidates()) log(std::move(entry));
}

Config Run::config_of(size_t trial) const {
  if (!search_) return run_log_.candidates().at(trial).config;
  return space_.config_at(trial < proposed() ? search_->points()[trial] : logged_points_.at(trial));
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

void Run::set_budgets(std::vector<wire::Budget> budgets) {
  budgets_ = std::move(budgets);
  limits_ = {0, 0};
  for (const wire::Budget& budget : budgets_) {
    limits_ = {std::max(limits_.compile_s, budget.compile_limit_s()),
               std::max(limits_.launch_s, budget.launch_limit_s())};
  }
  for (const auto& [trial, outcome] : run_log_.open_failures()) {
    if (outcome.ended_too_soon(limits_, {})) enqueue(trial);
  }
  for (const size_t trial : run_log_.machine_bound()) enqueue(trial);
  for (size_t trial = 0; may_lack_tools() && trial < run_log_.extent(); ++trial) {
    if (run_log_.stands(trial)) enqueue(trial);
  }
}

double Run::spent_s() const {
  return spent_before_s_ + (measuring_.empty() ? 0 : context_.now - measuring_since_);
}

// Patience is reckoned from the results in order, so where it ends does not depend on the workers.
bool Run::within_budget(size_t trial) const {
  const size_t since_best = trial - std::min(trial, run_log_.last_improvement());
  return !search_ || trial == 0 || trial < begun_ ||
         std::ranges::any_of(budgets_, [&](const wire::Budget& budget) {
           return (!budget.has_trials() || trial < budget.trials()) &&
                  (!budget.has_seconds() || spent_s() < budget.seconds()) &&
                  (!budget.has_patience() || since_best <= budget.patience());
         });
}

bool Run::has_trial_to_lease() const {
  return !waiting_.empty() && *waiting_.begin() < proposed() && within_budget(*waiting_.begin());
}

bool Run::search_is_over() const {
  return measuring_.empty() && retried_.empty() && logged_points_.empty() && !has_trial_to_lease() &&
         (space_used_up_ || !within_budget(proposed()));
}

std::optional<wire::Outcome> Run::stored_outcome(const std::string& key) const {
  const auto pending = context_.batch.outcomes.find(key);
  return pending != context_.batch.outcomes.end() ? pending->second : context_.store.find_outcome(key);
}

std::optional<wire::Outcome> Run::reusable(const std::string& key) {
  if (setup_.fresh) return std::nullopt;
  std::optional<wire::Outcome> stored = stored_outcome(key);
  if (stored && from_wire(*stored).ended_too_soon(limits_, run_log_.best_ms())) stored.reset();
  if (stored && stored->status() != wire::Outcome::OK && may_lack_tools()) stored.reset();
  return stored;
}

void Run::enqueue(size_t trial) {
  if (measuring_.contains(trial) || waiting_.contains(trial) || retried_.contains(trial)) return;
  (history_.retries(trial).empty() ? waiting_ : retried_).insert(trial);
}

// False where there is none left.
bool Run::take_next_trial() {
  if (!search_) {
    if (entered_ == run_log_.candidates().size()) return false;
    ++entered_;
    return true;
  }
  const auto logged = logged_points_.extract(proposed());
  return search_->propose([&](size_t i) { return run_log_.observed(i); },
                          logged ? &logged.mapped() : nullptr);
}

// Stays one trial ahead of the workers, and no more, so that a time budget leaves little unused.
bool Run::wants_a_trial() const {
  return (!has_trial_to_lease() || proposed() < begun_) && !space_used_up_ && within_budget(proposed());
}

bool Run::propose_next() {
  const size_t trial = proposed();
  if (space_used_up_ || !within_budget(trial) ||
      (search_ && run_log_.prefix() < search_->results_needed(trial))) {
    return false;
  }
  space_used_up_ = !take_next_trial();
  if (space_used_up_) return true;
  const std::optional<size_t> original = earlier_duplicate_of(trial);
  if (run_log_.is_measured(trial)) return true;
  if (!history_.retries(trial).empty()) begun_ = std::max(begun_, trial + 1);
  if (const std::optional<wire::Outcome> stored = reusable(key_of(trial))) {
    wire::LogEntry entry = measured_entry(trial, *stored);
    entry.mutable_measured()->set_reused(true);
    if (original && run_log_.passed(*original)) entry.mutable_measured()->set_same_as(*original);
    log(std::move(entry));
    begun_ = std::max(begun_, trial + 1);
  } else if (original) {
    follow(*original, trial);
  } else {
    enqueue(trial);
  }
  return true;
}

bool Run::advance() {
  constexpr int kMaxSteps = 256;
  catching_up_ = false;
  for (int step = 0; step < kMaxSteps; ++step) {
    if (finished_) return false;
    if (search_) check_launches_fit();
    if (search_ && wants_a_trial() && search_->think()) break;
    if ((wants_a_trial() && propose_next()) || advance_finals()) continue;
    if (!finished_ && search_) show_leader();
    return false;
  }
  return catching_up_ = true;
}

// Macros can change a kernel's signature. So a launch that does not fit is the problem file's mistake only if
// it has fitted no earlier trial; otherwise it is that one variant's failure.
void Run::check_launches_fit() {
  for (; examined_for_fit_ < std::min(run_log_.prefix(), proposed()); ++examined_for_fit_) {
    const size_t trial = examined_for_fit_;
    if (launches_that_fit_.size() == setup_.problem.launches.size()) continue;
    if (run_log_.status(trial) == Status::kOk || run_log_.status(trial) == Status::kWrongResult) {
      const Plan plan = plan_variant(setup_.problem, setup_.sizes, config_of(trial), setup_.device);
      for (const BoundLaunch& launch : plan.launches) launches_that_fit_.insert(launch.index);
    }
    const auto failure = run_log_.open_failures().find(trial);
    if (failure == run_log_.open_failures().end()) continue;
    const std::optional<uint32_t> launch = failure->second.misfit_launch;
    if (launch && *launch < setup_.problem.launches.size() && !launches_that_fit_.contains(*launch)) {
      throw InputError(setup_.problem.launches[*launch].place, failure->second.evidence);
    }
  }
}

void Run::apply(const wire::LogEntry& entry) {
  run_log_.apply(entry);
  history_.apply(entry);
  drift_.apply(entry, run_log_);
}

void Run::log(wire::LogEntry entry) {
  entry.set_spent_s(spent_s());
  if (entry.has_checked() || entry.measured().outcome().status() == wire::Outcome::WRONG_RESULT)
    entry.set_at_us(static_cast<int64_t>(context_.now * 1e6));
  const bool had_wrong_result = run_log_.has_wrong_result();
  apply(entry);
  if (run_log_.has_wrong_result() != had_wrong_result)
    context_.batch.runs.emplace_back(setup_.problem.name, record_of_run());
  context_.batch.log.emplace_back(setup_.id, std::move(entry));
}

wire::LogEntry Run::measured_entry(size_t trial, const wire::Outcome& outcome) const {
  wire::LogEntry entry;
  wire::LogEntry::Measured& measured = *entry.mutable_measured();
  measured.set_trial(trial);
  *measured.mutable_config() = to_wire(config_of(trial));
  *measured.mutable_outcome() = outcome;
  return entry;
}

}  // namespace tunefarm
