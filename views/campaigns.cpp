#include "views/campaigns.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

StoredCampaign campaign_of(const std::string& id, const std::string& problem, std::vector<wire::Run> runs) {
  if (!std::ranges::all_of(runs, &wire::Run::is_listed))
    std::erase_if(runs, std::mem_fn(&wire::Run::is_listed));
  std::ranges::sort(runs, {}, [](const wire::Run& run) {
    return std::tuple(run.device().model(), sizes_from(run.sizes()), run.id());
  });
  const auto first = std::ranges::min_element(runs, {}, &wire::Run::started_us);
  const int64_t started_at = first == runs.end() ? 0 : first->started_us() / 1'000'000;
  return {id, problem, std::move(runs), started_at};
}

}  // namespace

std::vector<StoredCampaign> stored_campaigns(StoreReader& store) {
  const std::vector<std::string> ids = store.campaign_ids();
  std::set<std::string> seen;
  std::set<std::string> problems;
  std::vector<StoredCampaign> all;
  for (const std::string& id : ids) {
    const std::optional<wire::Campaign> record = seen.contains(id) ? std::nullopt : store.find_campaign(id);
    if (!record || !problems.insert(record->name()).second) continue;
    std::map<std::string, std::vector<wire::Run>> by_campaign;
    for (wire::Run& run : store.runs_of(record->name())) {
      if (std::ranges::binary_search(ids, run.campaign()))
        by_campaign[run.campaign()].push_back(std::move(run));
    }
    for (auto& [campaign, runs] : by_campaign) {
      seen.insert(campaign);
      all.push_back(campaign_of(campaign, record->name(), std::move(runs)));
    }
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const StoredCampaign& each) { return each.runs[0].started_us(); });
  return all;
}

std::optional<StoredCampaign> stored_campaign(StoreReader& store, const std::string& id) {
  const std::optional<wire::Campaign> record = store.find_campaign(id);
  if (!record) return std::nullopt;
  std::vector<wire::Run> runs = store.runs_of(record->name());
  std::erase_if(runs, [&](const wire::Run& run) { return run.campaign() != id; });
  return campaign_of(id, record->name(), std::move(runs));
}

StoredCampaign campaign_called(StoreReader& store, const std::string& name) {
  const std::vector<StoredCampaign> all = stored_campaigns(store);
  if (const auto newest = std::ranges::find(all, name, &StoredCampaign::problem); newest != all.end())
    return *newest;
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
