#include "coordinator/ledger.h"

#include <algorithm>

#include "common/wire/convert.h"
#include "search/strategy.h"

namespace tunefarm {

void Ledger::apply(const wire::LogEntry& entry) {
  ++log_length_;
  spent_s_ = std::max(spent_s_, entry.spent_s());
  if (entry.has_measured()) {
    record(entry.measured().trial(), from_wire(entry.measured().outcome()));
    if (entry.measured().outcome().machine_bound()) machine_bound_.insert(entry.measured().trial());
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
    race_.clear();
    for (int i = 0; i < entry.raced().trials_size(); ++i) {
      race_.push_back({entry.raced().trials(i), from_wire(entry.raced().timings().at(i))});
    }
    std::ranges::sort(race_, {}, [](const Standing& s) { return std::pair(s.timing.score(), s.trial); });
  }
  for (const wire::Rival& entrant : entry.entrants().items()) entrants_.push_back(from_wire(entrant));
  for (const uint64_t trial : entry.retracted().trials()) {
    unrank(trial);
    voided_.insert(trial);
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

std::vector<size_t> Ledger::finalists() const {
  constexpr double kBriefMs = 1;  // so cheap to race, and so easily mistimed, that all do
  std::vector<size_t> leaders;
  for (const auto& [score, trial] : ranking_) {
    if (entrants_.empty() && leaders.size() == kFinalists) break;
    if (entrants_.empty() || entrants_.at(trial).time_ms > 0 ||
        score <= kSlowFactor * ranking_.begin()->first || time_ms(trial) <= kBriefMs)
      leaders.push_back(trial);
  }
  return leaders;
}

std::vector<Ledger::Standing> Ledger::standings() const {
  const std::vector<size_t> leaders = finalists();
  const bool current = std::ranges::is_permutation(leaders, race_, {}, {}, &Standing::trial) &&
                       std::ranges::all_of(leaders, [&](size_t trial) { return is_checked(trial); });
  return current ? race_ : std::vector<Standing>();
}

}  // namespace tunefarm
