#include "coordinator/exclusions.h"

#include "choice/wrong_results.h"
#include "common/hardware/identity.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"

namespace tunefarm {
namespace {

void add_if_wrong(Exclusions& exclusions, const WrongResults& wrong, const Config& config) {
  if (const Measurements* evidence = wrong.find(config))
    exclusions.try_emplace(config_key(config), WrongResults::describe(*evidence));
}

// With these, the finalists that move up need no round of their own to be found wrong.
void add_own_wrong_results(Exclusions& exclusions, const std::string& campaign, const Problem& problem,
                           const Descriptor& device, StoreReader& store) {
  const std::optional<Catalog> own = catalog_of_wrong_results(store, problem, [&](const wire::Run& run) {
    return run.campaign() == campaign && from_wire(run.device()).device_class() == device.device_class();
  });
  if (!own) return;
  const WrongResults wrong(*own, device);
  for (const Measurements& measured : own->measurements) {
    for (const Measurements::Entry& entry : measured.entries) {
      if (entry.status == Status::kWrongResult) add_if_wrong(exclusions, wrong, entry.config);
    }
  }
}

void replace_stored_winners(Catalog& catalog, const Descriptor& device, Context& context) {
  catalog.profiles = context.store.profiles_of(catalog.name);
  std::erase_if(catalog.profiles, [&](const Profile& profile) {
    return profile.source_hash != catalog.source_hash ||
           profile.device.device_class() != device.device_class();
  });
  for (const auto& [profile, reason, successor] : replace_wrong_winners(catalog)) {
    context.batch.retire(profile, static_cast<int64_t>(context.now), reason);
    context.batch.withdrawn_profiles.push_back(profile);
    if (successor) context.batch.profiles.push_back(*successor);
  }
}

}  // namespace

Exclusions apply_wrong_results(const std::string& campaign, const Problem& problem, const Descriptor& device,
                               const std::vector<Config>& finalists, Context& context) {
  if (device.is_replay()) return {};
  context.commit();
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

}  // namespace tunefarm
