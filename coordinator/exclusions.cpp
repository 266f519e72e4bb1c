#include "coordinator/exclusions.h"

#include "choice/freshness.h"
#include "choice/wrong_results.h"
#include "common/hardware/identity.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"

namespace tunefarm {
namespace {

void add_if_wrong(Exclusions& exclusions, const WrongResults& wrong, const Config& config) {
  const Measurements* evidence = wrong.find(config);
  if (evidence == nullptr) return;
  const auto is_its_hazard = [&](const Measurements::Entry& entry) {
    return entry.hazard && config_key(entry.config) == config_key(config);
  };
  const char* remedy = std::ranges::any_of(evidence->entries, is_its_hazard)
                           ? "; `allow` in [verify] accepts that"
                           : "; --fresh tests it again there";
  exclusions.try_emplace(config_key(config), WrongResults::describe(*evidence, config) + remedy);
}

// Returns the wrong results on this device class: those of one campaign, or of all if none is named.
std::optional<Catalog> wrong_results_on(const Descriptor& device, const Problem& problem, StoreReader& store,
                                        const std::optional<std::string>& campaign) {
  return catalog_of_wrong_results(store, problem, [&](const wire::Run& run) {
    return run.campaign() == campaign.value_or(run.campaign()) &&
           from_wire(run.device()).device_class() == device.device_class();
  });
}

// Returns the configurations with a wrong result that is not stale, by size and config_key().
std::map<std::pair<Sizes, std::string>, Config> wrong_configs_in(const std::optional<Catalog>& catalog) {
  std::map<std::pair<Sizes, std::string>, Config> configs;
  if (!catalog) return configs;
  for (const Measurements& measured : catalog->measurements) {
    if (!source_changes(*catalog, measured).empty()) continue;
    for (const Measurements::Entry& entry : measured.entries) {
      if (entry.status == Status::kWrongResult)
        configs[{measured.sizes, config_key(entry.config)}] = entry.config;
    }
  }
  return configs;
}

// Also excludes all that the campaign itself has found wrong. Otherwise each such configuration could move up
// into the finals, and would cost another round before it was excluded.
void add_own_wrong_results(Exclusions& exclusions, const std::string& campaign, const Problem& problem,
                           const Descriptor& device, StoreReader& store) {
  const std::optional<Catalog> own = wrong_results_on(device, problem, store, campaign);
  if (!own) return;
  const WrongResults wrong(*own, device);
  for (const auto& entry : wrong_configs_in(own)) add_if_wrong(exclusions, wrong, entry.second);
}

void replace_stored_winners(Catalog& catalog, const Descriptor& device, Context& context) {
  catalog.profiles = context.store.profiles_of(catalog.name);
  std::erase_if(catalog.profiles, [&](const Profile& profile) {
    return profile.source_hash != catalog.source_hash ||
           profile.device.device_class() != device.device_class();
  });
  for (const auto& [profile, reason, successor] : replace_wrong_winners(catalog)) {
    context.store.add_to_history(retired_record(profile, static_cast<int64_t>(context.now), reason));
    context.store.erase_profile(profile);
    if (successor) context.store.put_profile(*successor);
  }
}

}  // namespace

Exclusions apply_wrong_results(const std::string& campaign, const Problem& problem, const Descriptor& device,
                               const std::vector<Config>& finalists, Context& context) {
  if (device.is_replay()) return {};
  // Finalists have passed their checks on this model, so what other models found does not count against them.
  std::optional<Catalog> known = catalog_of_wrong_results(context.store, problem, [&](const wire::Run& run) {
    const Descriptor other = from_wire(run.device());
    return other.realm() == device.realm() && may_be_same_model(other, device);
  });
  if (!known) return {};

  Exclusions exclusions;
  const WrongResults wrong(*known, device);
  for (const Config& finalist : finalists) add_if_wrong(exclusions, wrong, finalist);
  if (exclusions.empty()) {
    replace_stored_winners(*known, device, context);
  } else {
    add_own_wrong_results(exclusions, campaign, problem, device, context.store);
  }
  return exclusions;
}

std::map<Sizes, std::vector<Config>> wrong_by_other_campaigns(const std::string& campaign,
                                                              const Problem& problem,
                                                              const Descriptor& device, StoreReader& store) {
  std::map<Sizes, std::vector<Config>> by_size;
  const auto own = wrong_configs_in(wrong_results_on(device, problem, store, campaign));
  for (auto& [place, config] : wrong_configs_in(wrong_results_on(device, problem, store, std::nullopt))) {
    if (!own.contains(place)) by_size[place.first].push_back(std::move(config));
  }
  return by_size;
}

}  // namespace tunefarm
