#include "app/campaign_results.h"

#include <algorithm>

#include "common/wire/convert.h"
#include "db/catalogs.h"
#include "problem/plan.h"

namespace tunefarm::app {
namespace {

// Counts the trials that were taken from other campaigns, or that the run's log had before this command.
size_t count_stored_trials(const RunReport& report, const LogLengths& before, StoreReader& store) {
  RunLog earlier;
  if (const auto length = before.find(report.id); length != before.end())
    store.read_log(report.id, length->second, [&](const wire::LogEntry& entry) { earlier.apply(entry); });
  return static_cast<size_t>(std::ranges::count_if(report.trials, [&](const RunReport::Trial& trial) {
    return trial.reused || earlier.stands(trial.number);
  }));
}

// Adds what the profile of a finished run's winner tells: at which of the problem's sizes it was checked, and
// whether its search was cut short.
void add_winners_profile(CampaignResults::Run& run, const Problem& problem, StoreReader& store) {
  const RunReport& report = run.report;
  if (!report.finished || report.standings.empty()) return;
  const Config& winner = report.standings[0].config;
  const std::optional<wire::Run> record = store.find_run(problem.name, report.id);
  const auto profile = record ? stored_profile_of(store, problem.name, *record, winner) : std::nullopt;
  if (profile) run.cut_short_after = profile->cut_short_after;

  if (report.device.is_replay()) return;
  if (profile) {
    run.checked_sizes = profile->checked_sizes;
  } else if (!report.device.is_simulated()) {
    run.checked_sizes = allowed_check_sizes(problem, report.sizes, winner, report.device);
  }
}

}  // namespace

bool CampaignResults::is_finished() const {
  return !runs.empty() && std::ranges::all_of(runs, [](const Run& run) { return run.report.finished; });
}

bool CampaignResults::has_failed_run() const { return std::ranges::any_of(runs, &Run::has_failed); }

bool CampaignResults::has_succeeded() const {
  return !has_failed_run() &&
         std::ranges::any_of(runs, [](const Run& run) { return !run.report.standings.empty(); });
}

LogLengths log_lengths_of(const Problem& problem, StoreReader& store) {
  LogLengths lengths;
  for (const wire::Run& run : store.runs_of(problem.name)) {
    const bool is_of_problem = source_in(run) == problem.source_hash &&
                               std::ranges::count(problem.sizes, sizes_from(run.sizes())) > 0;
    if (is_of_problem || run.device().backend() == kReplayBackend)
      lengths[run.id()] = store.log_length(run.id());
  }
  return lengths;
}

CampaignResults read_results(const wire::Progress& campaign, const Problem& problem, const LogLengths& before,
                             StoreReader& store, const std::filesystem::path& data_dir,
                             const Reporter& reporter) {
  CampaignResults results{.campaign = campaign.campaign(), .problem = problem};
  for (const wire::Progress::Run& run : campaign.runs())
    results.runs.push_back({read_report(store, run, &problem)});
  if (problem.sizes.size() > 1) results.portfolios = store.portfolios_of(problem.name);
  std::erase_if(results.portfolios,
                [&](const Portfolio& each) { return each.campaign != campaign.campaign(); });

  for (CampaignResults::Run& run : results.runs) {
    run.roofline = roofline_of(problem, run.report.sizes, run.report.device, data_dir, reporter);
    run.stored_trials = count_stored_trials(run.report, before, store);
    add_winners_profile(run, problem, store);
  }
  return results;
}

}  // namespace tunefarm::app
