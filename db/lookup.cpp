#include "db/lookup.h"

#include <fmt/format.h>

#include "common/text.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

bool is_asked_for(const Descriptor& device, const ProfileQuery& query) {
  if (!query.is_described) return device.device_class() == query.device.device_class();
  return lower_case(device.label()) == lower_case(query.device.label());
}

}  // namespace

Profile exact_profile(RedisStore& store, const ProfileQuery& query) {
  const std::optional<wire::CurrentSource> current = store.current_source(query.name);
  if (!current) {
    throw std::runtime_error(fmt::format("no profile: {}. Run `tunefarm tune` first",
                                         unknown_name("problem", query.name, store.problem_names())));
  }
  const Sizes sizes = with_changes(sizes_from(current->main_size()), query.size_changes, Place{"--size"});
  constexpr size_t kMostListed = 10;
  std::vector<std::string> others;
  for (Profile& profile : store.profiles_of(query.name)) {
    const bool is_current = profile.source_hash == current->source_hash();
    if (is_current && profile.sizes == sizes && is_asked_for(profile.device, query))
      return std::move(profile);
    if (others.size() == kMostListed) continue;
    others.push_back(fmt::format("\n  {} on {}, {}{}", to_string(profile.sizes), profile.device.label(),
                                 profile.device.driver, is_current ? "" : ", of another source"));
  }
  throw std::runtime_error(fmt::format("no profile of '{}' at {} for {}{}{}", query.name, to_string(sizes),
                                       query.device.label(),
                                       others.empty() ? "" : ". The store has:", fmt::join(others, "")));
}

}  // namespace tunefarm
