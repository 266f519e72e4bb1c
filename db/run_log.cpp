#include "db/run_log.h"

#include <algorithm>
#include <cmath>

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

constexpr double kFailedScore = INFINITY;

// Gives the racers that tie with the winner the winner's score, and moves them directly behind it. A racer
// whose last samples came out below the winner's counts as a tie, since the race as a whole did not find it
// faster.
void give_ties_one_time(std::vector<RunLog::Standing>& standings) {
  if (standings.empty()) return;
  const Timing winner = standings[0].timing;
  standings[0].is_tie = false;
  for (auto racer = standings.begin() + 1; racer != standings.end(); ++racer) {
    Timing& timing = racer->timing;
    racer->is_tie = racer->is_tie || timing.score() < winner.score();
    if (!racer->is_tie) continue;
    timing.cost = winner.cost;
    timing.energy_mj = winner.energy_mj;
    if (winner.cost) continue;
    timing.time_ms = winner.time_ms;
    timing.clock_mhz = winner.clock_mhz;
    timing.low_ms = winner.low_ms;
    timing.high_ms = winner.high_ms;
  }
  std::stable_partition(standings.begin() + 1, standings.end(), std::mem_fn(&RunLog::Standing::is_tie));
}

// Returns whether timing the trial held the device for long. A user's program is built within that span, and
// a race does not build it again, so the compile is left out.
bool was_costly_to_time(const Outcome& outcome) {
  constexpr double kCostlyMs = 500;
  if (!outcome.timed) return false;
  const double span_ms = static_cast<double>(outcome.timed->until_us) / 1000 -
                         static_cast<double>(outcome.timed->from_us) / 1000;
  return span_ms - outcome.compile_ms > kCostlyMs;
}

}  // namespace

std::optional<TrialUpdate> TrialUpdate::of(const wire::LogEntry& entry) {
  if (entry.has_measured())
    return TrialUpdate{Kind::kMeasured, entry.measured().trial(), &entry.measured().outcome(),
                       &entry.measured()};
  if (entry.has_retried())
    return TrialUpdate{Kind::kRetried, entry.retried().trial(), &entry.retried().outcome()};
  if (!entry.has_checked()) return std::nullopt;
  const wire::LogEntry::Checked& checked = entry.checked();
  Kind kind = checked.is_exclusion() ? Kind::kExcluded : Kind::kFailedCheck;
  if (checked.outcome().status() == wire::Outcome::OK)
    kind = checked.is_sanitizing() ? Kind::kSanitized : Kind::kPassedCheck;
  return TrialUpdate{kind, checked.trial(), &checked.outcome()};
}

std::optional<TrialUpdate> RunLog::apply(const wire::LogEntry& entry) {
  if (log_length_++ == 0) warm_start_ = entry.warm_start();
  spent_s_ = std::max(spent_s_, entry.spent_s());
  const std::optional<TrialUpdate> update = TrialUpdate::of(entry);
  if (update) {
    apply_update(*update, entry.at_us());
  } else if (entry.has_raced()) {
    raced_at_ = stored_moment(entry.raced().at());
    last_active_ = std::max(last_active_, raced_at_);
    never_settled_ = entry.raced().never_settled();
    race_ = standings_in(entry.raced());
    give_ties_one_time(race_);
  } else if (entry.has_qualifier()) {
    qualifier_ = standings_in(entry.qualifier());
  } else if (entry.has_race_again()) {
    race_.clear();
  } else if (entry.has_suspicion()) {
    suspicion_ = entry.suspicion();
  }

  for (const wire::Candidate& candidate : entry.candidates().items())
    candidates_.push_back(run_candidate_from(candidate));
  for (const uint64_t trial : entry.retracted().trials()) {
    require_measured(trial);
    unrank(trial);
    voided_.insert(trial);
    qualifier_.clear();
    race_.clear();
    suspicion_.reset();
  }
  return update;
}

void RunLog::apply_update(const TrialUpdate& update, int64_t at_us) {
  using enum TrialUpdate::Kind;
  constexpr int64_t kMicroseconds = 1'000'000;
  const size_t trial = update.trial;
  if (update.kind == kRetried) return;
  if (update.kind == kMeasured) {
    require_candidate(*update.measured);
  } else {
    require_measured(trial);
  }
  last_active_ = std::max(last_active_, stored_moment(update.outcome->timed_until_us() / kMicroseconds));
  if (update.kind == kSanitized) {
    sanitizings_[trial] = from_wire(update.outcome->sanitizing());
    return;
  }
  if (at_us != 0) judged_at_us_[trial] = at_us;
  if (update.kind == kPassedCheck) return apply_passed_check(trial, *update.outcome);

  Outcome outcome = from_wire(*update.outcome);
  // The launch fitted when the trial was measured, so a later misfit is not a mistake in the problem.
  if (update.kind != kMeasured) outcome.misfit_launch.reset();
  has_wrong_result_ =
      has_wrong_result_ || (outcome.status == Status::kWrongResult && update.kind != kExcluded);
  has_hazard_ = has_hazard_ || outcome.hazard.has_value();
  record(trial, outcome);
  trials_[trial].excluded = update.kind == kExcluded;
  if (update.outcome->machine_bound()) machine_bound_.insert(trial);
  if (update.kind != kMeasured) return;

  suspicion_.reset();
  trials_[trial].has_run = outcome.ok() || outcome.status == Status::kWrongResult;
  trials_[trial].corrected = outcome.is_timed_in_race;
  trials_[trial].was_costly = was_costly_to_time(outcome);
  if (outcome.status == Status::kWrongResult && !outcome.wrong_elements.empty())
    wrong_elements_[trial] = std::move(outcome.wrong_elements);
  if (update.measured->has_same_as()) {
    originals_[trial] = update.measured->same_as();
    duplicates_[update.measured->same_as()].insert(trial);
  }
  if (passed(trial)) qualifier_.clear();
}

void RunLog::apply_passed_check(size_t trial, const wire::Outcome& outcome) {
  trials_[trial].checked = true;
  trials_[trial].needs_sanitizer = outcome.awaits_sanitizer();
  trials_[trial].was_interpreted = !outcome.analysis().verified_sizes().empty();
  if (!outcome.has_check()) return;

  // Of two devices' checks, the one that failed at more derived sizes holds.
  CheckRecord check = from_wire(outcome.check());
  has_wrong_result_ = has_wrong_result_ || !check.coverage.failed.empty();
  const CheckRecord* earlier = check_of(trial);
  if (earlier == nullptr || earlier->coverage.failed.size() <= check.coverage.failed.size())
    checks_[trial] = std::move(check);
}

const CheckRecord* RunLog::check_of(size_t trial) const {
  const auto found = checks_.find(trial);
  return found != checks_.end() ? &found->second : nullptr;
}

bool RunLog::is_below_floor(size_t trial, double time_ms) const {
  const CheckRecord* check = check_of(trial);
  return check != nullptr && check->floor && time_ms < check->floor->time_ms;
}

const Sanitizing* RunLog::sanitizing_of(size_t trial) const {
  const auto found = sanitizings_.find(trial);
  return found != sanitizings_.end() ? &found->second : nullptr;
}

void RunLog::require_measured(size_t trial) const {
  if (!is_measured(trial)) throw MalformedRecord("a run's log judges a trial that it has not measured");
}

void RunLog::require_candidate(const wire::LogEntry::Measured& measured) const {
  if (is_search()) return;
  if (measured.trial() >= candidates_.size() ||
      config_key(candidates_[measured.trial()].config) != config_key(config_from(measured.config()))) {
    throw MalformedRecord("a run's log measures a configuration that it has not listed");
  }
}

std::vector<RunLog::Standing> RunLog::standings_in(const wire::LogEntry::Raced& raced) const {
  if (raced.timings_size() != raced.trials_size()) throw MalformedRecord("a race lacks a time");
  std::vector<Standing> standings;
  standings.reserve(static_cast<size_t>(raced.trials_size()));
  for (int i = 0; i < raced.trials_size(); ++i) {
    const uint64_t trial = raced.trials(i);
    require_measured(trial);
    standings.push_back({trial, from_wire(raced.timings(i)), std::ranges::count(raced.ties(), trial) > 0});
  }
  if (!raced.is_ranked())
    std::ranges::sort(standings, {},
                      [](const Standing& each) { return std::pair(each.timing.score(), each.trial); });
  return standings;
}

std::optional<int64_t> RunLog::judged_at_us(size_t trial) const {
  const auto found = judged_at_us_.find(trial);
  return found != judged_at_us_.end() ? std::optional(found->second) : std::nullopt;
}

void RunLog::unrank(size_t index) {
  Trial& trial = trials_.at(index);
  ranking_.erase({trial.score, index});
  open_failures_.erase(index);
  machine_bound_.erase(index);
  wrong_elements_.erase(index);
  checks_.erase(index);
  sanitizings_.erase(index);
  trial.checked = false;
  trial.needs_sanitizer = false;
}

// Sets or replaces a trial's result, and updates the ranking, the measured prefix and the open failures.
void RunLog::record(size_t index, const Outcome& outcome) {
  if (outcome.ok() && !outcome.timing) throw MalformedRecord("a trial is ok but has no time");
  trials_.resize(std::max(trials_.size(), index + 1));
  unrank(index);
  voided_.erase(index);
  Trial& trial = trials_[index];
  trial.status = outcome.status;
  trial.time_ms = outcome.ok() ? outcome.timing->time_ms : kFailedScore;
  trial.score = outcome.ok() ? outcome.timing->score() : kFailedScore;

  if (!trial.measured) {
    trial.measured = true;
    trial.observed = trial.score;
    ++done_;
    for (; is_measured(prefix_); ++prefix_) {
      if (observed(prefix_) < observed(last_improvement_)) last_improvement_ = prefix_;
    }
  }

  if (outcome.ok()) {
    ranking_.emplace(trial.score, index);
    ranks_by_time_ = !outcome.timing->cost;
  } else if (outcome.status == Status::kTimeout || outcome.misfit_launch) {
    open_failures_.emplace(index, outcome);
  }
}

std::optional<size_t> RunLog::leader() const {
  return ranking_.empty() ? std::nullopt : std::optional(ranking_.begin()->second);
}

std::optional<double> RunLog::best_ms() const {
  return ranking_.empty() ? std::nullopt : std::optional(time_ms(ranking_.begin()->second));
}

std::vector<size_t> RunLog::leaders(size_t maximum) const {
  std::vector<size_t> trials;
  for (auto next = ranking_.begin(); next != ranking_.end() && trials.size() < maximum; ++next) {
    const auto original = originals_.find(next->second);
    if (original == originals_.end() || !passed(original->second)) trials.push_back(next->second);
  }
  return trials;
}

std::vector<size_t> RunLog::finalists() const {
  return is_search() ? finalists_of_search() : finalists_among_candidates();
}

// Where every finalist is costly to run, a short search sends fewer, or its finals would dwarf it. All are
// needed once a trial has been wrong, as they may then be the answer at other sizes.
std::vector<size_t> RunLog::finalists_of_search() const {
  constexpr size_t kMinFinalists = 2;
  constexpr size_t kTrialsForACostlyFinalist = 4;
  std::vector<size_t> trials;
  for (const Standing& standing : qualifier_) {
    if (passed(standing.trial)) trials.push_back(standing.trial);
  }
  for (const size_t trial : leaders(kFinalists)) {
    if (std::ranges::count(trials, trial) == 0) trials.push_back(trial);
  }
  trials.resize(std::min(trials.size(), kFinalists));

  if (!has_wrong_result_ &&
      std::ranges::all_of(trials, [&](size_t trial) { return trials_[trial].was_costly; }))
    trials.resize(std::min(trials.size(), std::max(kMinFinalists, done_ / kTrialsForACostlyFinalist)));
  return trials;
}

// Of a long list, such as a portfolio's pool, only the leaders have a chance.
std::vector<size_t> RunLog::finalists_among_candidates() const {
  constexpr double kBriefMs = 1;  // trials this short are cheap to race and easily mistimed
  constexpr size_t kShortList = 10;
  const size_t places = candidates_.size() <= kShortList ? kShortList : kFinalists;
  const std::vector<size_t> ranked = leaders(SIZE_MAX);
  std::vector<size_t> trials;
  for (size_t place = 0; place < ranked.size(); ++place) {
    const size_t trial = ranked[place];
    const bool is_near = score(trial) <= kSlowFactor * score(ranked[0]) || time_ms(trial) <= kBriefMs;
    if (candidates_.at(trial).must_race || (place < places && is_near)) trials.push_back(trial);
  }
  return trials;
}

std::vector<size_t> RunLog::racers() const {
  // A baseline that is both this long and this far behind does not race. It would take most of the race's
  // time, and no noise could make it look faster than the winner.
  constexpr double kLongLaunchMs = 250;
  constexpr double kFarBehind = 10;
  std::vector<size_t> trials = finalists();
  if (!is_search() || !passed(kBaselineTrial) || std::ranges::count(trials, kBaselineTrial) > 0)
    return trials;
  if (time_ms(kBaselineTrial) <= kLongLaunchMs ||
      score(kBaselineTrial) <= kFarBehind * ranking_.begin()->first)
    trials.push_back(kBaselineTrial);
  return trials;
}

// Returns whether the last race had all of these trials, and all that it had have passed their checks. It may
// have had more, as release e5c1650 sent more to the finals.
bool RunLog::has_raced(const std::vector<size_t>& trials) const {
  const auto was_in_race = [&](size_t trial) {
    return std::ranges::count(race_, trial, &Standing::trial) > 0;
  };
  return std::ranges::all_of(trials, was_in_race) &&
         std::ranges::all_of(race_, [&](const Standing& racer) { return is_checked(racer.trial); });
}

bool RunLog::needs_race() const { return !suspicion_ && !ranking_.empty() && !has_raced(racers()); }

// A race among the finalists alone also counts, because release e5c1650 logged races without the baseline.
std::vector<RunLog::Standing> RunLog::current_race() const {
  if (suspicion_) return {};
  return has_raced(finalists()) ? race_ : std::vector<Standing>();
}

std::optional<size_t> RunLog::unsanitized_winner() const {
  const std::vector<Standing> race = current_race();
  return !race.empty() && awaits_sanitizer(race[0].trial) ? std::optional(race[0].trial) : std::nullopt;
}

std::vector<RunLog::Standing> RunLog::standings() const {
  return unsanitized_winner() ? std::vector<Standing>() : current_race();
}

}  // namespace tunefarm
