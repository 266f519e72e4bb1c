#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "choice/pinning.h"
#include "cli/asking.h"
#include "cli/flag_values.h"
#include "common/text.h"
#include "db/catalogs.h"
#include "db/measurements.h"
#include "views/json.h"

namespace tunefarm::cli {
namespace {

Question question_for_pin(const PinFlags& flags) {
  Question question = question_of(flags.device, flags.sizes);
  if (question.is_described && question.device.model.empty())
    throw InputError(Place{"--model"}, "a pin is for one model of device; name it");
  return question;
}

void show_pins(const std::vector<Pin>& pins, const std::string& verb, bool json) {
  Json all = Json::array();
  for (const auto& [profile, all_sizes] : pins) {
    all.push_back({{"problem", profile.name},
                   {"device", json_of(profile.device)},
                   {"size", all_sizes ? Json() : json_of(profile.sizes)},
                   {"config", json_of(profile.config)},
                   {"verified", profile.verified}});
    if (json) continue;
    const std::string sizes = all_sizes ? "all sizes" : to_string(profile.sizes);
    fmt::print("{}\n",
               printable(fmt::format("{} {} on {}{}{}: {}", verb, profile.name, profile.device.label(),
                                     sizes.empty() ? "" : " at ", sizes, in_brief(profile.config))));
  }
  if (json) print_json({{verb, all}});
}

}  // namespace

int run_pin(const PinFlags& flags) {
  Question question = question_for_pin(flags);
  const Config changes = parse_settings(flags.settings, "--config");
  const StoreAccess access(flags.store);
  RedisStore store(access.address());
  Catalog catalog = open_catalog_for(question, store, flags.name);
  catalog.measurements = read_measurements(store, store.runs_of(catalog.name));

  Batch batch;
  Profile& pinned = batch.pins.emplace_back(make_pin(catalog, question, changes, flags.all_sizes)).profile;
  pinned.finished_at = unix_microseconds() / 1'000'000;
  for (const Pin& pin : stored_pins(store, catalog.name, pinned.device)) {
    if (pin.all_sizes == flags.all_sizes && (pin.all_sizes || pin.profile.sizes == pinned.sizes))
      batch.withdrawn_pins.push_back(pin);
  }
  store.commit_unless_logged("", batch);

  if (!pinned.verified)
    spdlog::warn("this configuration has not passed the checks of a finalist on this model");
  show_pins(batch.pins, "pinned", flags.json);
  return 0;
}

int run_unpin(const PinFlags& flags) {
  Question question = question_for_pin(flags);
  const StoreAccess access(flags.store);
  RedisStore store(access.address());
  const Catalog catalog = open_catalog_for(question, store, flags.name);
  Batch batch;
  for (const Pin& pin : stored_pins(store, catalog.name, question.device)) {
    const bool is_meant =
        flags.sizes.empty()
            ? pin.all_sizes || !flags.all_sizes
            : !pin.all_sizes && std::ranges::includes(pin.profile.sizes, question.size_changes);
    if (is_meant) batch.withdrawn_pins.push_back(pin);
  }
  if (batch.withdrawn_pins.empty()) {
    throw std::runtime_error(fmt::format("'{}' has no such pin on {}; `tunefarm profiles` lists them",
                                         catalog.name, question.device.label()));
  }
  store.commit_unless_logged("", batch);
  show_pins(batch.withdrawn_pins, "unpinned", flags.json);
  return 0;
}

}  // namespace tunefarm::cli
