#include "app/campaign_results.h"

#include <algorithm>

namespace tunefarm::app {

bool CampaignResults::is_finished() const {
  return !runs.empty() && std::ranges::all_of(runs, [](const Run& run) { return run.report.finished; });
}

bool CampaignResults::has_failed_run() const { return std::ranges::any_of(runs, &Run::has_failed); }

bool CampaignResults::has_succeeded() const {
  return !has_failed_run() &&
         std::ranges::any_of(runs, [](const Run& run) { return !run.report.standings.empty(); });
}

CampaignResults read_results(const wire::Progress& campaign, const Problem& problem, StoreReader& store,
                             const std::filesystem::path& data_dir, const Reporter& reporter) {
  CampaignResults results{.campaign = campaign.campaign(), .problem = problem};
  for (const wire::Progress::Run& run : campaign.runs())
    results.runs.push_back({read_report(store, run, &problem)});
  if (problem.sizes.size() > 1) results.portfolios = store.portfolios_of(problem.name);
  std::erase_if(results.portfolios,
                [&](const Portfolio& each) { return each.campaign != campaign.campaign(); });

  for (CampaignResults::Run& run : results.runs)
    run.roofline = roofline_of(problem, run.report.sizes, run.report.device, data_dir, reporter);
  return results;
}

}  // namespace tunefarm::app
