#include "choice/pinning.h"

#include <fmt/core.h>

#include <algorithm>

#include "choice/inquiry.h"

namespace tunefarm {

Pin make_pin(const Catalog& catalog, const Question& question, const Config& changes, bool all_sizes) {
  const Place place{"--config"};
  const Inquiry inquiry(catalog, question);
  const std::optional<Answer> today = choose(catalog, question).answer;
  if (!today)
    throw std::runtime_error("nothing can run on this device at this size; `best --explain` says why");

  Profile profile{
      .name = catalog.name, .device = question.device, .sizes = inquiry.sizes, .config = today->config};
  if (catalog.problem && !question.device.is_replay()) {
    profile.source_hash = catalog.source_hash;
    profile.recipe_hash = catalog.problem->recipe_hash;
  }
  std::vector<std::string> names;
  for (const auto& setting : profile.config) names.push_back(setting.first);
  for (const auto& [name, value] : changes) {
    const auto setting = std::ranges::find(profile.config, name, &Config::value_type::first);
    if (setting == profile.config.end()) throw InputError(place, unknown_name("parameter", name, names));
    check_macro_value(value, place);
    setting->second = value;
  }
  if (const std::string reason = inquiry.why_unfit(profile.config); !reason.empty())
    throw InputError(place, fmt::format("{} cannot run there: {}", to_string(profile.config), reason));

  for (const Measurements& measured : catalog.measurements) {
    if (!inquiry.is_same_model(measured.device) || !inquiry.source_changes(measured).empty()) continue;
    for (const Measurements::Entry& entry : measured.entries) {
      if (!std::ranges::is_permutation(entry.config, profile.config)) continue;
      if (entry.status == Status::kWrongResult) {
        throw InputError(place, fmt::format("{} gave a wrong result on this model, when it was tuned at {}",
                                            to_string(profile.config), to_string(measured.sizes)));
      }
      profile.verified = profile.verified || (entry.is_checked && measured.verified);
      if (entry.status == Status::kOk && inquiry.is_at_size(measured))
        profile.timing = {entry.time_ms, entry.time_ms, entry.time_ms, {}};
    }
  }
  return {std::move(profile), all_sizes};
}

}  // namespace tunefarm
