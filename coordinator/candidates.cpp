#include "coordinator/candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/hardware/identity.h"
#include "common/hash.h"

namespace tunefarm {
namespace {

// Returns the profiles at this size that are of the device's realm.
std::vector<const Profile*> at_size(const std::vector<Profile>& profiles, const Sizes& sizes,
                                    const Descriptor& device) {
  std::vector<const Profile*> found;
  for (const Profile& profile : profiles) {
    if (profile.sizes == sizes && profile.device.realm() == device.realm()) found.push_back(&profile);
  }
  return found;
}

}  // namespace

CandidateList leaders_in(const Run& run) {
  CandidateList leaders;
  for (Profile& standing : run.leaderboard().standings())
    leaders.push_back(RunCandidate::finalist(std::move(standing.config), standing.timing.time_ms));
  return leaders;
}

CandidateList finalists_of_search(const Run& search) {
  CandidateList leaders = leaders_in(search);
  leaders.resize(std::min(leaders.size(), RunLog::kFinalists));
  return leaders;
}

std::optional<RunCandidate> raced_baseline_of(const Run& search) {
  const std::vector<RunLog::Standing> standings = search.run_log().standings();
  const auto place = std::ranges::find(standings, RunLog::kBaselineTrial, &RunLog::Standing::trial);
  if (place == standings.end()) return std::nullopt;
  return leaders_in(search).at(static_cast<size_t>(place - standings.begin()));
}

bool is_among(const CandidateList& candidates, const Config& config) {
  const std::string key = config_key(config);
  return std::ranges::any_of(candidates,
                             [&](const RunCandidate& each) { return config_key(each.config) == key; });
}

CandidateList fitting(const CandidateList& candidates, const Problem& problem, const Sizes& sizes,
                      const Descriptor& device) {
  const Fit fit(problem, sizes, device);
  std::set<std::string> seen;
  CandidateList kept;
  for (const RunCandidate& candidate : candidates) {
    if (seen.insert(config_key(candidate.config)).second && fit.allows(candidate.config))
      kept.push_back(candidate);
  }
  return kept;
}

CandidateList stored_leaders(const std::vector<Profile>& profiles, const Problem& problem, const Sizes& sizes,
                             const Descriptor& device) {
  std::vector<const Profile*> own = at_size(profiles, sizes, device);
  std::erase_if(own, [&](const Profile* profile) { return !may_be_same_model(profile->device, device); });
  const auto first = std::ranges::min_element(own, {}, [&](const Profile* profile) {
    return std::tuple(profile->source_hash != source_hash_of(problem, device),
                      profile->device.device_class() != device.device_class(), -profile->finished_at);
  });
  if (first == own.end()) return {};
  const Profile& profile = **first;
  if (!Fit(problem, sizes, device).allows(profile.config)) return {};
  CandidateList leaders{RunCandidate::finalist(profile.config, profile.timing.time_ms)};
  for (const auto& [config, time_ms] : profile.runners_up)
    leaders.push_back(RunCandidate::finalist(config, time_ms));
  return fitting(leaders, problem, sizes, device);
}

CandidateList with_pins(CandidateList leaders, const std::vector<Pin>& pins, const Problem& problem,
                        const Sizes& sizes, const Descriptor& device) {
  if (leaders.empty()) return {};
  for (const Pin& pin : pins) {
    if (may_be_same_model(pin.profile.device, device))
      leaders.push_back(
          {.config = pin.profile.config, .must_race = true, .earlier_ms = leaders[0].earlier_ms});
  }
  return fitting(leaders, problem, sizes, device);
}

Recheck judge_leaders(const Run& run) {
  constexpr double kOtherPace = 1.5;
  constexpr double kClearLead = 1.1;
  const double stored_ms = run.run_log().candidates().at(0).earlier_ms.value();
  const std::vector<RunLog::Standing> standings = run.run_log().standings();
  const auto place = std::ranges::find(standings, size_t{0}, &RunLog::Standing::trial);
  if (place == standings.end())
    return {true, fmt::format("the stored winner fails with {}", to_string(run.run_log().status(0)))};

  // The winner has moved if a runner-up is clearly better, or if its own time is far from the stored one.
  const Timing& now = place->timing;
  const Timing& first = standings[0].timing;
  if (now.score() > kClearLead * first.score() && (first.cost || now.low_ms > first.high_ms)) {
    return {true,
            fmt::format("the stored winner takes {}, and a runner-up {}", to_string(now), to_string(first))};
  }
  const bool has_moved = now.low_ms > kOtherPace * stored_ms || kOtherPace * now.high_ms < stored_ms;
  return {has_moved, fmt::format("the stored winner passes, and takes {:.4g} ms where it took {:.4g} ms",
                                 now.time_ms, stored_ms)};
}

CandidateList pool_of(const std::vector<CandidateList>& leaders, const std::vector<double>& weights) {
  constexpr size_t kMaxPooled = 32;
  constexpr double kWorthOfNextPlace = 0.25;
  // Score each configuration by its weighted places at all sizes. Keying by hash spreads ties over the sizes.
  std::map<std::string, std::pair<double, const Config*>> by_hash;
  for (size_t size = 0; size < leaders.size(); ++size) {
    double worth = weights[size];
    for (const RunCandidate& leader : leaders[size]) {
      by_hash.try_emplace(hash_of(config_key(leader.config)), 0, &leader.config).first->second.first += worth;
      worth *= kWorthOfNextPlace;
    }
  }

  std::vector<std::pair<double, const Config*>> ranked;
  ranked.reserve(by_hash.size());
  for (const auto& entry : by_hash) ranked.push_back(entry.second);
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, const Config*>::first);
  CandidateList pool;
  for (size_t i = 0; i < std::min(ranked.size(), kMaxPooled); ++i) pool.push_back({*ranked[i].second});
  return pool;
}

CandidateList foreign_leaders(const std::vector<Profile>& profiles, const Problem& problem,
                              const Sizes& sizes, const Descriptor& device) {
  constexpr size_t kMaxForeignLeaders = 8;
  std::vector<const Profile*> others = at_size(profiles, sizes, device);
  std::erase_if(others, [&](const Profile* other) {
    return other->source_hash != source_hash_of(problem, device) || other->device.type != device.type ||
           may_be_same_model(other->device, device);
  });
  std::ranges::sort(others, {}, [&](const Profile* other) {
    return std::tuple(other->device.vendor != device.vendor, other->device.generation != device.generation,
                      other->device.device_class());
  });

  CandidateList foreign_entries;
  for (const Profile* other : others) foreign_entries.push_back({other->config});
  for (const Profile* other : others) {
    if (!other->runners_up.empty()) foreign_entries.push_back({other->runners_up[0].config});
  }
  foreign_entries = fitting(foreign_entries, problem, sizes, device);
  foreign_entries.resize(std::min(foreign_entries.size(), kMaxForeignLeaders));
  return foreign_entries;
}

}  // namespace tunefarm
