#include "coordinator/run/trial_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/wire/convert.h"
#include "coordinator/run/starting_points.h"
#include "coordinator/run/warm_start.h"

namespace tunefarm {

CandidateSource::CandidateSource(const std::vector<RunCandidate>& candidates, Journal& journal)
    : results_(journal.results()) {
  journal.open([](const wire::LogEntry&) {});

  std::set<std::string> known;
  for (const RunCandidate& candidate : results_.candidates()) known.insert(config_key(candidate.config));
  wire::LogEntry entry;
  for (const RunCandidate& candidate : candidates) {
    if (known.insert(config_key(candidate.config)).second)
      *entry.mutable_candidates()->add_items() = to_wire(candidate);
  }
  if (entry.has_candidates()) journal.append(std::move(entry));
}

std::optional<size_t> CandidateSource::find(const Config& config) const {
  const std::string key = config_key(config);
  for (size_t trial = 0; trial < proposed(); ++trial) {
    if (config_key(config_of(trial)) == key) return trial;
  }
  return std::nullopt;
}

SearchSource::SearchSource(const RunSetup& setup, const Space& space, Opening opening, StoreReader& store,
                           Journal& journal)
    : sizes_(setup.sizes),
      space_(space),
      opening_(std::move(opening)),
      space_size_(space.quick_count().value_or(INFINITY)) {
  check_launches(setup.problem, setup.sizes, setup.device, space, opening_.baseline);
  journal.open([this](const wire::LogEntry& entry) { note_logged_point(entry); });
  if (setup.warm && !journal.was_resumed()) journal.append(warm_start_entry(setup, store));
  add_imported_starts(journal.results().warm_start());
  prior_ = read_prior(store, journal.results().warm_start(), space, opening_.baseline, prior_summary_);
}

// The log holds what a search begins with, so that a later import does not change a resumed one.
wire::LogEntry SearchSource::warm_start_entry(const RunSetup& setup, StoreReader& store) const {
  wire::LogEntry entry;
  wire::LogEntry::WarmStart& warm_start = *entry.mutable_warm_start();
  warm_start = choose_warm_start(store, setup.problem, setup.device, setup.sizes);
  for (const Point& point : choose_starting_points(store.starting_points_of(setup.problem.name), setup.device,
                                                   setup.sizes, space_, opening_.baseline)) {
    *warm_start.add_starting_points() = to_wire(space_.config_at(point));
  }
  return entry;
}

void SearchSource::add_imported_starts(const wire::LogEntry::WarmStart& warm_start) {
  for (const wire::Settings& config : warm_start.starting_points()) {
    if (std::optional<Point> point = space_.point_of(config_from(config))) {
      opening_.starts.push_back(std::move(*point));
      ++imported_starts_;
    }
  }
}

void SearchSource::note_logged_point(const wire::LogEntry& entry) {
  if (!entry.has_measured()) return;
  const std::optional<Point> point = space_.point_of(config_from(entry.measured().config()));
  if (!point) throw InputError("the campaign's log holds a configuration outside its space; use --fresh");
  logged_points_[entry.measured().trial()] = *point;
}

Config SearchSource::config_of(size_t trial) const {
  return space_.config_at(trial < proposed() ? points_[trial] : logged_points_.at(trial));
}

std::optional<size_t> SearchSource::find(const Config& config) const {
  const std::optional<Point> point = space_.point_of(config);
  const auto found = point ? std::ranges::find(points_, *point) : points_.end();
  if (found == points_.end()) return std::nullopt;
  return static_cast<size_t>(found - points_.begin());
}

std::optional<size_t> SearchSource::planned(const BudgetLimits& budget) const {
  const bool may_converge = budget.until_converged && space_size_ > kTrialsOfTinySpace;
  if (!budget.trials && (budget.seconds || budget.patience || may_converge)) return std::nullopt;
  const Count trials =
      budget.trials ? std::min(space_size_, static_cast<Count>(*budget.trials)) : space_size_;
  if (trials >= 0x1p63L) return std::nullopt;
  return static_cast<size_t>(trials);
}

void SearchSource::describe(const BudgetLimits& budget, wire::Progress::Run& progress) const {
  if (budget.seconds) progress.set_time_budget_s(*budget.seconds);
  progress.mutable_prior()->Add(prior_summary_.begin(), prior_summary_.end());
  if (!opening_.note.empty()) progress.add_notes(opening_.note);
  if (imported_starts_ > 0) {
    progress.add_notes(
        fmt::format("imported starting points at {}: {}", to_string(sizes_), imported_starts_));
  }
}

const Point* SearchSource::logged_point() const {
  const auto found = logged_points_.find(proposed());
  return found != logged_points_.end() ? &found->second : nullptr;
}

void SearchSource::add_trial(Point point) {
  logged_points_.erase(proposed());
  points_.push_back(std::move(point));
}

}  // namespace tunefarm
