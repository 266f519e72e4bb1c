#include "app/listing.h"

#include <algorithm>

#include "choice/inquiry.h"

namespace tunefarm {

std::vector<Listed> list_profiles(const Catalog& catalog, const std::optional<Descriptor>& here) {
  const auto model_and_backend = [](const Descriptor& device) {
    return std::tuple(device.model_key(), device.generation, device.backend);
  };
  std::map<std::tuple<std::string, std::string, std::string>, const Profile*> newest;
  for (const Profile& profile : catalog.profiles) {
    const Profile*& known = newest[model_and_backend(profile.device)];
    if (known == nullptr || known->finished_at < profile.finished_at) known = &profile;
  }

  std::vector<Listed> listed;
  std::map<std::string, WrongResults> wrong_on;  // by device class
  const auto add = [&](const Profile& profile, Listed::State state) {
    std::vector<std::string> stale = source_changes(catalog, profile);
    const auto latest = newest.find(model_and_backend(profile.device));
    if (here || latest != newest.end())
      std::ranges::copy(driver_changes(profile.device, here ? *here : latest->second->device),
                        std::back_inserter(stale));
    const WrongResults& wrong =
        wrong_on.try_emplace(profile.device.device_class(), catalog, profile.device).first->second;
    const Measurements* evidence =
        !profile.source_hash.exists()
            ? nullptr
            : wrong.find(profile.config, WrongResults::Use::kOnOwnResults, profile.source_hash);
    if (evidence != nullptr)
      stale.push_back("not used: " + WrongResults::describe(*evidence, profile.config));
    listed.push_back({profile, state, std::move(stale)});
  };

  // A pin's staleness is judged by a check of its configuration, if there is one.
  for (const Pin& pin : catalog.pins) {
    Profile judged = pin.profile;
    const Question question{.device = here.value_or(judged.device)};
    if (const auto checks = Inquiry(catalog, question).checks_of(judged.config); !checks.empty()) {
      judged.device = checks[0]->device;
      judged.source_hash = checks[0]->source_hash;
      judged.recipe_hash = checks[0]->recipe_hash;
      judged.verification = {checks[0]->verification.rules_hash, std::nullopt};
      judged.verified = checks[0]->verified;
    }
    add(judged, pin.all_sizes ? Listed::State::kPinnedForAllSizes : Listed::State::kPinned);
  }
  for (const Profile& profile : catalog.profiles)
    add(profile, profile.is_finished ? Listed::State::kWinner : Listed::State::kUnfinished);
  std::ranges::stable_sort(listed, {}, [](const Listed& each) {
    return std::tie(each.profile.device.vendor, each.profile.device.model, each.profile.sizes);
  });
  return listed;
}

}  // namespace tunefarm
