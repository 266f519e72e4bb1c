#include "cli/json.h"

#include <fmt/core.h>

namespace tunefarm::cli {

Json json_of(const Config& config) {
  Json object = Json::object();
  for (const auto& [name, value] : config) {
    if (value.kind() == Value::Kind::kBoolean) {
      object[name] = value.truth();
    } else if (value.is_integer()) {
      object[name] = value.integer();
    } else if (value.is_number()) {
      object[name] = value.number();
    } else {
      object[name] = value.macro();
    }
  }
  return object;
}

Json json_of(const Sizes& sizes) { return json_of(Config(sizes.begin(), sizes.end())); }

Json json_of(const Descriptor& device) {
  Json limits;
  for (const auto& [name, member] : named_limits()) limits[name] = device.limits.*member;
  return {{"vendor", device.vendor}, {"type", device.type},       {"generation", device.generation},
          {"model", device.model},   {"backend", device.backend}, {"driver", device.driver},
          {"limits", limits}};
}

Json json_of(const Config& config, const Timing& timing, std::optional<double> flops,
             std::optional<double> bytes) {
  Json object{{"config", json_of(config)},
              {"time_ms", timing.time_ms},
              {"interval_ms", {timing.low_ms, timing.high_ms}}};
  if (flops) object["gflops"] = *flops / timing.time_ms / 1e6;
  if (bytes) object["gbps"] = *bytes / timing.time_ms / 1e6;
  return object;
}

void print_json(const Json& document) {
  fmt::print("{}\n", document.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace tunefarm::cli
