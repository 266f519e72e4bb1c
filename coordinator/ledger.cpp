#include "coordinator/ledger.h"

#include <algorithm>

#include "common/wire/convert.h"
#include "search/strategy.h"

namespace tunefarm {
namespace {

std::vector<Ledger::Standing> standings_in(const wire::LogEntry::Raced& raced) {
  std::vector<Ledger::Standing> standings;
  standings.reserve(static_cast<size_t>(raced.trials_size()));
  for (int i = 0; i < raced.trials_size(); ++i) {
    standings.push_back({raced.trials(i), from_wire(raced.timings().at(i)),
                         std::ranges::count(raced.ties(), raced.trials(i)) > 0});
  }
  if (!raced.is_ranked())
    std::ranges::sort(standings, {}, [](const Ledger::Standing& each) {
      return std::pair(each.timing.score(), each.trial);
    });
  return standings;
}

}  // namespace

void Ledger::apply(const wire::LogEntry& entry) {
  ++log_length_;
  spent_s_ = std::max(spent_s_, entry.spent_s());
  if (entry.has_measured()) {
    record(entry.measured().trial(), from_wire(entry.measured().outcome()));
    if (entry.measured().outcome().machine_bound()) machine_bound_.insert(entry.measured().trial());
    if (entry.measured().has_same_as()) {
      originals_[entry.measured().trial()] = entry.measured().same_as();
      twins_[entry.measured().same_as()].insert(entry.measured().trial());
    }
    if (passed(entry.measured().trial())) heat_.clear();
  } else if (entry.has_checked()) {
    Outcome outcome = from_wire(entry.checked().outcome());
    outcome.misfit_launch.reset();
    if (outcome.ok()) {
      trials_.at(entry.checked().trial()).checked = true;
    } else {
      record(entry.checked().trial(), std::move(outcome));
      if (entry.checked().outcome().machine_bound()) machine_bound_.insert(entry.checked().trial());
    }
  } else if (entry.has_raced()) {
    raced_at_ = entry.raced().at();
    race_ = standings_in(entry.raced());
    never_settled_ = entry.raced().never_settled();
  } else if (entry.has_heat()) {
    heat_ = standings_in(entry.heat());
  }
  for (const wire::Rival& entrant : entry.entrants().items()) entrants_.push_back(from_wire(entrant));
  for (const uint64_t trial : entry.retracted().trials()) {
    unrank(trial);
    voided_.insert(trial);
    heat_.clear();
    race_.clear();
  }
}

void Ledger::unrank(size_t index) {
  Trial& trial = trials_.at(index);
  ranking_.erase({trial.score, index});
  open_failures_.erase(index);
  machine_bound_.erase(index);
  trial.checked = false;
}

void Ledger::record(size_t index, Outcome outcome) {
  if (outcome.ok() && !outcome.timing) throw MalformedRecord("a trial is ok but has no time");
  trials_.resize(std::max(trials_.size(), index + 1));
  unrank(index);
  voided_.erase(index);
  Trial& trial = trials_[index];
  trial.status = outcome.status;
  trial.time_ms = outcome.ok() ? outcome.timing->time_ms : kFailedTime;
  trial.score = outcome.ok() ? outcome.timing->score() : kFailedTime;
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
  } else if (outcome.status == Status::kTimeout || outcome.misfit_launch) {
    open_failures_.emplace(index, std::move(outcome));
  }
}

std::optional<size_t> Ledger::leader() const {
  return ranking_.empty() ? std::nullopt : std::optional(ranking_.begin()->second);
}

std::optional<double> Ledger::best_ms() const {
  return ranking_.empty() ? std::nullopt : std::optional(time_ms(ranking_.begin()->second));
}

std::vector<size_t> Ledger::leaders(size_t most) const {
  std::vector<size_t> trials;
  for (auto next = ranking_.begin(); next != ranking_.end() && trials.size() < most; ++next) {
    const auto original = originals_.find(next->second);
    if (original == originals_.end() || !passed(original->second)) trials.push_back(next->second);
  }
  return trials;
}

std::vector<size_t> Ledger::finalists() const {
  constexpr double kBriefMs = 1;  // so cheap to race, and so easily mistimed, that all do
  std::vector<size_t> trials;
  for (const Standing& standing : heat_) {
    if (passed(standing.trial)) trials.push_back(standing.trial);
  }
  for (const size_t trial : leaders(entrants_.empty() ? kFinalists : SIZE_MAX)) {
    if (std::ranges::count(trials, trial) > 0) continue;
    if (entrants_.empty() || entrants_.at(trial).time_ms > 0 ||
        trials_[trial].score <= kSlowFactor * ranking_.begin()->first || time_ms(trial) <= kBriefMs)
      trials.push_back(trial);
  }
  if (entrants_.empty()) trials.resize(std::min(trials.size(), kFinalists));
  return trials;
}

std::vector<Ledger::Standing> Ledger::standings() const {
  const std::vector<size_t> trials = finalists();
  const bool current = std::ranges::is_permutation(trials, race_, {}, {}, &Standing::trial) &&
                       std::ranges::all_of(trials, [&](size_t trial) { return is_checked(trial); });
  return current ? race_ : std::vector<Standing>();
}

}  // namespace tunefarm
