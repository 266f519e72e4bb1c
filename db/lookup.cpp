#include "db/lookup.h"

#include <fmt/format.h>

#include "common/text.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

// Real measurements may answer for a replay of their device, but never the other way round.
bool is_asked_for(const Descriptor& device, const ProfileQuery& query) {
  const bool same_name = lower_case(device.label()) == lower_case(query.device.label());
  if (query.is_described) return same_name && !device.is_replay();
  return device.device_class() == query.device.device_class() ||
         (same_name && query.device.is_replay() && device.backend == kImportBackend);
}

}  // namespace

Profile exact_profile(StoreReader& store, const ProfileQuery& query) {
  const std::vector<wire::Leader> leaders = store.leaders_of(query.name);
  std::optional<wire::CurrentSource> current = store.current_source(query.name);
  if (!current && leaders.empty()) {
    throw std::runtime_error(fmt::format("no profile: {}. Run `tunefarm tune` first",
                                         unknown_name("problem", query.name, store.problem_names())));
  }
  // Until a source has finished, the one that is being tuned stands in.
  if (!leaders.empty() &&
      (!current || (current->source_hash().empty() && !leaders[0].profile().source_hash().empty()))) {
    current.emplace().set_source_hash(leaders[0].profile().source_hash());
    *current->mutable_main_size() = leaders[0].main_size();
  }
  const wire::CurrentSource source = query.source.value_or(*current);
  const Sizes main_size = sizes_from(source.main_size());
  Sizes sizes = query.size_changes;
  sizes.insert(main_size.begin(), main_size.end());

  // Our own measurements come before imported ones. A recording may name its sizes otherwise than the source
  // does, and then answers at any size that the query leaves open.
  std::vector<Profile> profiles = store.profiles_of(query.name);
  std::ranges::stable_sort(profiles, {}, [&](const Profile& p) {
    return std::pair(p.sizes != sizes, p.device.backend == kImportBackend);
  });
  // A leader has not passed the finals, so it answers only where no profile does.
  const auto finished = std::ssize(profiles);
  for (const wire::Leader& leader : leaders)
    profiles.emplace_back(from_wire(leader.profile())).is_finished = false;
  std::ranges::stable_sort(profiles.begin() + finished, profiles.end(), {},
                           [](const Profile& p) { return p.timing.time_ms; });
  constexpr size_t kMostListed = 10;
  std::vector<std::string> others;
  for (Profile& profile : profiles) {
    const bool is_recorded = profile.source_hash.empty();
    const bool is_current = is_recorded || profile.source_hash == source.source_hash();
    const bool at_size =
        is_recorded ? std::ranges::includes(profile.sizes, query.size_changes) : profile.sizes == sizes;
    if (is_current && at_size && is_asked_for(profile.device, query)) return std::move(profile);
    if (others.size() == kMostListed) continue;
    others.push_back(fmt::format("\n  {} on {}, {}{}", to_string(profile.sizes), profile.device.label(),
                                 trimmed(profile.device.backend + " " + profile.device.driver),
                                 is_current ? "" : ", of another source"));
  }
  with_changes(main_size, query.size_changes, Place{"--size"});
  throw std::runtime_error(fmt::format("no profile of '{}' at {} for {}{}{}", query.name, to_string(sizes),
                                       query.device.model.empty()
                                           ? "a device without --model; only exact matches answer"
                                           : query.device.label(),
                                       others.empty() ? "" : ". The store has:", fmt::join(others, "")));
}

}  // namespace tunefarm
