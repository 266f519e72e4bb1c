#include "dashboard/portability.h"

#include <algorithm>

#include "app/listing.h"
#include "search/problem_space.h"

namespace tunefarm::dashboard {
namespace {

// Returns the configuration's result with the source, device class and size of `host`, or null.
const Measurements::Entry* entry_on(const Catalog& catalog, const Profile& host, const Config& config) {
  const std::string key = config_key(config);
  for (const Measurements& measured : catalog.measurements) {
    if (measured.sizes != host.sizes || measured.source_hash != host.source_hash ||
        measured.device.device_class() != host.device.device_class())
      continue;
    const auto found = std::ranges::find(
        measured.entries, key, [](const Measurements::Entry& each) { return config_key(each.config); });
    if (found != measured.entries.end()) return &*found;
  }
  return nullptr;
}

// Returns one cell of the matrix: the configuration's status on the device of `host`, and its slowdown
// against that device's winner.
Json cost_on(const Catalog& catalog, const Profile& host, const Config& config) {
  if (config_key(config) == config_key(host.config)) return {{"status", "ok"}, {"slowdown", 1}};
  const Measurements::Entry* visitor = entry_on(catalog, host, config);
  if (visitor == nullptr) {
    const bool fits = !catalog.problem || Fit(*catalog.problem, host.sizes, host.device).allows(config);
    return {{"status", fits ? "unmeasured" : "unfit"}, {"slowdown", nullptr}};
  }
  const Measurements::Entry* own = entry_on(catalog, host, host.config);
  const double own_score = own != nullptr && own->status == Status::kOk ? own->score() : host.timing.score();
  return {{"status", to_string(visitor->status)},
          {"slowdown", visitor->status == Status::kOk ? Json(visitor->score() / own_score) : Json()}};
}

}  // namespace

Json portability_of(const Catalog& catalog) {
  std::map<Sizes, std::vector<Profile>> by_size;
  for (const Listed& each : list_profiles(catalog, std::nullopt)) {
    const bool is_outdated = !each.notes.empty() && each.profile.device.realm() != kReplayBackend;
    if (each.state == Listed::State::kWinner && !is_outdated)
      by_size[each.profile.sizes].push_back(each.profile);
  }

  Json matrices = Json::array();
  for (const auto& [sizes, winners] : by_size) {
    if (winners.size() < 2) continue;
    Json rows = Json::array();
    for (const Profile& winner : winners) {
      Json costs = Json::array();
      for (const Profile& host : winners) costs.push_back(cost_on(catalog, host, winner.config));
      rows.push_back(
          {{"device", json_of(winner.device)}, {"config", json_of(winner.config)}, {"on", std::move(costs)}});
    }
    matrices.push_back({{"size", json_of(sizes)}, {"winners", std::move(rows)}});
  }
  return {{"problem", catalog.name}, {"sizes", std::move(matrices)}};
}

}  // namespace tunefarm::dashboard
