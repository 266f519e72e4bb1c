#include "views/pins.h"

#include <fmt/format.h>

#include "common/text.h"

namespace tunefarm {
namespace {

const char* verb_of(const app::PinChange& change) {
  return change.kind == app::PinChange::Kind::kPinned ? "pinned" : "unpinned";
}

}  // namespace

std::string pins_text(const app::PinChange& change) {
  std::string text;
  for (const auto& [profile, all_sizes, is_timed] : change.pins) {
    const std::string sizes = all_sizes ? "all sizes" : to_string(profile.sizes);
    text += fmt::format("{} {} on {}{}{}: {}\n", verb_of(change), profile.name, profile.device.label(),
                        sizes.empty() ? "" : " at ", sizes, in_brief(profile.config));
  }
  return printable(text);
}

Json pins_json(const app::PinChange& change) {
  Json all = Json::array();
  for (const auto& [profile, all_sizes, is_timed] : change.pins) {
    all.push_back({{"problem", profile.name},
                   {"device", json_of(profile.device)},
                   {"size", all_sizes ? Json() : json_of(profile.sizes)},
                   {"config", json_of(profile.config)},
                   {"verified", profile.verified}});
  }
  return {{verb_of(change), all}};
}

}  // namespace tunefarm
