#include "app/stored_campaigns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/backend_traits.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"
#include "db/measurements.h"
#include "db/run_ids.h"
#include "kernels/builtin.h"

namespace tunefarm {
namespace {

StoredCampaign campaign_of(const std::string& id, const wire::Campaign& record, std::vector<wire::Run> runs) {
  runs = main_runs(std::move(runs));
  std::ranges::sort(runs, {}, [](const wire::Run& run) {
    return std::tuple(run.device().model(), sizes_from(run.sizes()), run.id());
  });
  const auto first = std::ranges::min_element(runs, {}, &wire::Run::started_us);
  const int64_t started_us = first == runs.end() ? record.asked_us() : first->started_us();
  return {id, record.name(), std::move(runs), std::max(record.asked_us(), started_us),
          started_us / 1'000'000};
}

}  // namespace

std::vector<StoredCampaign> stored_campaigns(StoreReader& store) {
  std::set<std::string> problems;
  std::map<std::string, std::vector<wire::Run>> runs;  // by campaign
  std::vector<StoredCampaign> all;
  for (const std::string& id : store.campaign_ids()) {
    const std::optional<wire::Campaign> record = store.find_campaign(id);
    if (!record) continue;
    if (problems.insert(record->name()).second) {
      for (wire::Run& run : store.runs_of(record->name())) runs[run.campaign()].push_back(std::move(run));
    }
    all.push_back(campaign_of(id, *record, std::move(runs[id])));
  }
  std::ranges::stable_sort(all, std::greater(), &StoredCampaign::asked_us);
  return all;
}

std::optional<StoredCampaign> stored_campaign(StoreReader& store, const std::string& id) {
  const std::optional<wire::Campaign> record = store.find_campaign(id);
  if (!record) return std::nullopt;
  std::vector<wire::Run> runs = store.runs_of(record->name());
  std::erase_if(runs, [&](const wire::Run& run) { return run.campaign() != id; });
  return campaign_of(id, *record, std::move(runs));
}

Catalog catalog_of(StoreReader& store, const StoredCampaign& campaign) {
  Catalog catalog{.name = campaign.problem, .source_hash = source_in(campaign.runs.at(0))};
  const wire::Campaign record = store.find_campaign(campaign.id).value_or(wire::Campaign());
  if (const auto files = store.find_problem(record.problem_hash(), /*with_data=*/false);
      files && catalog.source_hash.exists()) {
    Problem problem = from_wire(*files, /*reads_data=*/false);
    problem.hash = record.problem_hash();
    catalog.main_size = problem.main_size;
    catalog.problem = std::make_shared<const Problem>(std::move(problem));
  }

  for (const wire::Run& run : campaign.runs)
    catalog.data_hashes[sizes_from(run.sizes())] = from_wire(run.verification()).data_hash;
  catalog.portfolios = store.portfolios_of(campaign.problem);
  std::erase_if(catalog.portfolios, [&](const Portfolio& each) { return each.campaign != campaign.id; });

  std::vector<wire::Run> runs = store.runs_of(campaign.problem);
  std::erase_if(runs, [&](const wire::Run& run) {
    return run.campaign() != campaign.id &&
           (!source_in(run).exists() || source_in(run) != catalog.source_hash);
  });
  catalog.measurements = read_measurements(store, std::move(runs));
  return catalog;
}

std::optional<uint64_t> wrong_results_version(StoreReader& store, const StoredCampaign& campaign) {
  std::vector<wire::Run> runs = store.runs_of(campaign.problem);
  std::erase_if(runs, [&](const wire::Run& run) { return source_in(run) != source_in(campaign.runs.at(0)); });
  if (std::ranges::none_of(runs, may_have_wrong_result)) return std::nullopt;
  uint64_t entries = runs.size();
  for (const wire::Run& run : runs) entries += store.log_length(run.id());
  return entries;
}

StoredCampaign campaign_called(StoreReader& store, const std::string& name) {
  const std::vector<StoredCampaign> all = stored_campaigns(store);
  const auto has_name = [&](const StoredCampaign& each) {
    return each.problem == name || std::ranges::any_of(backend_names(), [&](const std::string& backend) {
             return each.problem == name_on(backend, name);
           });
  };
  if (const auto latest = std::ranges::find_if(all, has_name); latest != all.end()) return *latest;
  std::vector<std::string> known;
  std::vector<std::string> matches;
  for (const StoredCampaign& each : all) {
    if (std::ranges::count(known, each.problem) == 0) known.push_back(each.problem);
    if (!name.empty() && each.id.starts_with(name)) matches.push_back(each.id);
  }
  if (matches.empty()) throw InputError(unknown_name("campaign or problem", name, known));
  if (matches.size() > 1)
    throw InputError(fmt::format("'{}' fits several campaigns: {}", name, fmt::join(matches, ", ")));
  return *std::ranges::find(all, matches[0], &StoredCampaign::id);
}

}  // namespace tunefarm
