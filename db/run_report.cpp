#include "db/run_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "common/wire/convert.h"
#include "db/run_assurance.h"
#include "db/run_ids.h"

namespace tunefarm {

const RunReport::Trial* RunReport::find(size_t number) const { return find_trial_in(trials, number); }

const RunReport::Trial* RunReport::winning_trial() const {
  return !standings.empty() && standings[0].trial ? find(*standings[0].trial) : nullptr;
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

namespace {

// Reads exactly `length` entries of a log, and throws StoreError if it has fewer. Later entries are ignored,
// because another command may have extended the campaign since.
RunTrials read_exactly(StoreReader& store, const std::string& run, uint64_t length) {
  RunTrials read = RunTrials::read(store, run, length);
  if (read.log.log_length() < length) throw StoreError("the store has lost a part of the campaign's log");
  return read;
}

// Fills in the report's trials and standings: the race's result if the run has finished, else the best so
// far. `is_finished` is the coordinator's word; without it, the logs decide.
void fill_report(RunReport& report, RunTrials main, const RunTrials& review, std::optional<bool> is_finished,
                 const Problem* problem) {
  report.trials = std::move(main.trials);
  report.is_search = main.log.is_search();
  RunResult result = RunResult::of(
      main.log, [&](size_t trial) { return report.find(trial)->config; }, review);
  const size_t passes = main.log.passes() - result.failures_in_review.size();
  const std::optional<std::string>& suspicion = main.log.suspicion();
  report.finished =
      is_finished.value_or(!result.finalists.empty() || suspicion || (passes == 0 && !report.trials.empty()));
  if (suspicion && report.error.empty()) report.error = *suspicion;
  for (RunReport::Trial& trial : report.trials) {
    if (const auto failure = result.failures_in_review.extract(trial.number))
      trial.outcome = failure.mapped();
  }
  if (!report.error.empty()) return;
  if (report.finished) {
    report.standings = std::move(result.finalists);
    report.baseline = std::move(result.baseline);
    report.never_settled = result.never_settled;
    if (problem != nullptr && !report.standings.empty()) {
      report.assurance =
          assurance_of(*problem, report.device, report.sizes, result.is_of_review ? review.log : main.log,
                       report.standings[0].config);
    }
    return;
  }

  const auto best_so_far = [&](size_t number) -> std::optional<RunReport::Standing> {
    const RunReport::Trial* trial = report.find(number);
    if (trial == nullptr || !trial->outcome.ok()) return std::nullopt;
    return RunReport::Standing{number, trial->config, *trial->outcome.timing};
  };
  for (const size_t number : main.log.leaders(RunLog::kFinalists)) {
    if (const auto standing = best_so_far(number)) report.standings.push_back(*standing);
  }
  if (report.is_search) report.baseline = best_so_far(RunLog::kBaselineTrial);
}

}  // namespace

RunReport read_report(StoreReader& store, const wire::Progress::Run& run, const Problem* problem) {
  RunReport report{.id = run.id(),
                   .device = from_wire(run.device()),
                   .sizes = sizes_from(run.sizes()),
                   .recheck = run.recheck(),
                   .has_moved = run.moved(),
                   .notes = {run.notes().begin(), run.notes().end()},
                   .prior = {run.prior().begin(), run.prior().end()},
                   .error = run.error()};
  fill_report(report, read_exactly(store, run.id(), run.log_length()),
              read_exactly(store, run.review_id(), run.review_log_length()), run.finished(), problem);
  return report;
}

RunReport read_stored_report(StoreReader& store, const wire::Run& run, const Problem* problem) {
  RunReport report{.id = run.id(), .device = from_wire(run.device()), .sizes = sizes_from(run.sizes())};
  fill_report(report, RunTrials::read(store, run.id()),
              RunTrials::read(store, sibling_id(run, RunKind::kReview)), std::nullopt, problem);
  return report;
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
  if (runs.size() > 1) runs = main_runs(std::move(runs));
  if (runs.size() != 1)
    throw InputError(place, fmt::format("'{}' fits {} runs of that campaign", id, runs.size()));

  const RunReport report = read_stored_report(store, runs[0]);
  const RunReport::Trial* trial = report.find(*number);
  if (trial == nullptr) throw InputError(place, fmt::format("that run has no result of a trial {}", *number));
  return {report.id_of(*trial),        *campaign, from_wire(runs[0].device()),
          sizes_from(runs[0].sizes()), *trial,    runs[0]};
}

}  // namespace tunefarm
