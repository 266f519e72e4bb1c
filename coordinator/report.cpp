#include "coordinator/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "common/wire/convert.h"

namespace tunefarm {

const RunReport::Trial* RunReport::find(size_t number) const {
  const auto found = std::ranges::lower_bound(trials, number, {}, &Trial::number);
  return found != trials.end() && found->number == number ? &*found : nullptr;
}

std::string RunReport::id_of(const Trial& trial) const {
  constexpr size_t kRunDigits = 8;
  const size_t colon = id.find(':');
  return fmt::format("{}.{}.{}", id.substr(0, colon), id.substr(colon + 1, kRunDigits), trial.number);
}

std::map<Status, size_t> RunReport::failures() const {
  std::map<Status, size_t> counts;
  for (const Trial& trial : trials) {
    if (!trial.outcome.ok()) ++counts[trial.outcome.status];
  }
  return counts;
}

std::optional<double> RunReport::baseline_ms() const {
  if (!is_search) return std::nullopt;
  for (const Standing& standing : standings) {
    if (standing.trial == 0) return standing.timing.time_ms;
  }
  if (find(0) == nullptr || !trials[0].outcome.ok()) return std::nullopt;
  return trials[0].outcome.timing->time_ms;
}

namespace {

constexpr const char* kLostLog = "the store has lost a part of the campaign's log";

// A run's own log alone.
RunReport read_log_of(StoreReader& store, const wire::Progress::Run& run) {
  RunReport report{.id = run.id(),
                   .device = from_wire(run.device()),
                   .sizes = sizes_from(run.sizes()),
                   .notes = {run.notes().begin(), run.notes().end()},
                   .prior = {run.prior().begin(), run.prior().end()},
                   .finished = run.finished(),
                   .error = run.error()};
  const auto trial_at = [&](size_t number) -> RunReport::Trial& {
    report.trials.resize(std::max(report.trials.size(), number + 1));
    return report.trials[number];
  };
  Ledger ledger;
  // Only so far, for another command may have extended the campaign since.
  store.read_log(run.id(), run.log_length(), [&](const wire::LogEntry& entry) {
    ledger.apply(entry);
    if (entry.has_measured()) {
      RunReport::Trial& trial = trial_at(entry.measured().trial());
      trial.config = config_from(entry.measured().config());
      trial.outcome = from_wire(entry.measured().outcome());
      trial.reused = entry.measured().reused();
      if (entry.measured().is_repeat()) ++trial.repeats;
      if (entry.measured().has_same_as()) trial.same_as = entry.measured().same_as();
    } else if (entry.has_checked() && entry.checked().outcome().status() != wire::Outcome::OK) {
      trial_at(entry.checked().trial()).outcome = from_wire(entry.checked().outcome());
    } else if (entry.has_checked() && entry.checked().outcome().has_analysis()) {
      trial_at(entry.checked().trial()).outcome.analysis = from_wire(entry.checked().outcome()).analysis;
    } else if (entry.has_doubted()) {
      trial_at(entry.doubted().trial()).doubts.push_back(from_wire(entry.doubted().outcome()));
    }
  });
  if (ledger.log_length() < run.log_length()) throw StoreError(kLostLog);
  for (size_t number = 0; number < report.trials.size(); ++number) report.trials[number].number = number;
  std::erase_if(report.trials, [&](const RunReport::Trial& trial) { return !ledger.stands(trial.number); });
  report.is_search = ledger.entrants().empty();
  std::vector<Ledger::Standing> standings =
      report.error.empty() ? ledger.standings() : std::vector<Ledger::Standing>();
  if (!report.finished) {
    standings.clear();
    for (const size_t number : ledger.finalists())
      standings.push_back({number, *report.find(number)->outcome.timing});
  }
  for (auto& [number, timing, is_tie] : standings)
    report.standings.push_back({number, std::move(timing), report.find(number)->config, is_tie});
  report.never_settled = report.finished && ledger.never_settled();
  return report;
}

void take_review(RunReport& report, StoreReader& store, const wire::Progress::Run& run) {
  wire::Progress::Run logged;
  logged.set_id(run.review_id());
  logged.set_log_length(run.review_log_length());
  logged.set_finished(true);
  const RunReport review = read_log_of(store, logged);
  std::map<std::string, RunReport::Trial*> own;
  for (RunReport::Trial& trial : report.trials) own[config_key(trial.config)] = &trial;
  for (const RunReport::Trial& again : review.trials) {
    const auto trial = own.find(config_key(again.config));
    if (trial != own.end() && !again.outcome.ok()) trial->second->outcome = again.outcome;
  }
  report.standings.clear();
  for (const uint64_t number : run.review_trials()) {
    const auto place = std::ranges::find(review.standings, number, &RunReport::Standing::trial);
    if (place == review.standings.end()) throw StoreError(kLostLog);
    RunReport::Standing standing = *place;
    const auto trial = own.find(config_key(standing.config));
    standing.trial = trial != own.end() ? trial->second->number : RunReport::kOfAnotherSize;
    report.standings.push_back(std::move(standing));
  }
  // Ties are with the review's winner, which may be another campaign's.
  const bool leads = !report.standings.empty() &&
                     (report.standings[0].is_tie || report.standings[0].config == review.standings[0].config);
  for (RunReport::Standing& standing : report.standings)
    standing.is_tie = standing.is_tie && &standing != report.standings.data() && leads;
  report.never_settled = review.never_settled;
}

}  // namespace

RunReport read_report(StoreReader& store, const wire::Progress::Run& run) {
  RunReport report = read_log_of(store, run);
  report.recheck = run.recheck();
  report.has_moved = run.moved();
  if (!run.review_id().empty()) take_review(report, store, run);
  return report;
}

RunReport read_stored_report(StoreReader& store, const wire::Run& run) {
  wire::Progress::Run whole;
  whole.set_id(run.id());
  *whole.mutable_device() = run.device();
  *whole.mutable_sizes() = run.sizes();
  whole.set_log_length(store.log_length(run.id()));
  whole.set_finished(true);
  RunReport report = read_log_of(store, whole);
  whole.set_finished(false);
  return report.standings.empty() ? read_log_of(store, whole) : report;
}

StoredTrial find_trial(StoreReader& store, const std::string& id) {
  const Place place{"TRIAL"};
  const std::vector<std::string_view> parts = split(id, '.');
  const std::optional<size_t> number = parse_number<size_t>(parts.back());
  if (!number || parts.size() < 2 || parts.size() > 3) {
    throw InputError(
        place,
        fmt::format("expected a trial's id as the results show it, CAMPAIGN.RUN.NUMBER, not '{}'", id));
  }
  const std::optional<wire::Campaign> campaign = store.find_campaign(std::string(parts[0]));
  if (!campaign) throw InputError(place, fmt::format("the store has no campaign '{}'", parts[0]));
  std::vector<wire::Run> runs = store.runs_of(campaign->name());
  const std::string prefix = fmt::format("{}:{}", parts[0], parts.size() == 3 ? parts[1] : "");
  std::erase_if(runs, [&](const wire::Run& run) { return !run.id().starts_with(prefix); });
  if (!std::ranges::all_of(runs, &wire::Run::is_listed))
    std::erase_if(runs, std::mem_fn(&wire::Run::is_listed));
  if (runs.size() != 1)
    throw InputError(place, fmt::format("'{}' fits {} runs of that campaign", id, runs.size()));

  const RunReport report = read_stored_report(store, runs[0]);
  const RunReport::Trial* trial = report.find(*number);
  if (trial == nullptr) throw InputError(place, fmt::format("that run has no result of a trial {}", *number));
  return {report.id_of(*trial),        *campaign, from_wire(runs[0].device()),
          sizes_from(runs[0].sizes()), *trial,    runs[0]};
}

}  // namespace tunefarm
