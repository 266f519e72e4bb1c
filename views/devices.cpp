#include "views/devices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "views/table.h"

namespace tunefarm {

std::string unavailable_text(const app::DeviceList& list) {
  std::string text;
  for (const auto& [backend, reason] : list.unavailable)
    text += printable(fmt::format("{}: {}\n", backend, reason));
  return text;
}

std::string devices_text(const app::DeviceList& list) {
  if (list.devices.empty()) return "";
  std::vector<Row> rows{{"id", "vendor", "type", "generation", "model", "driver", "UUID"}};
  std::string advice;
  for (const auto& [id, device, uuid, cpuid, rule] : list.devices) {
    rows.push_back(
        {id, device.vendor, device.type, device.generation, device.model, device.driver, uuid.value_or("")});
    if (device.generation != "unknown") continue;
    advice += fmt::format(
        "\nThe generation of {} is unknown. Name it in this rule, and add the rule to {}.\n"
        "docs/devices.md says how to contribute it.\n\n{}",
        id, list.rules_file.value_or(""), rule);
  }
  return fmt::format("{}\nSimulated, as sim:NAME: {}\n{}{}{}", format_table(rows),
                     fmt::join(list.simulated, ", "), list.unavailable.empty() ? "" : "\nUnavailable:\n",
                     unavailable_text(list), advice);
}

Json devices_json(const app::DeviceList& list) {
  Json entries = Json::array();
  for (const auto& [id, device, uuid, cpuid, rule] : list.devices) {
    Json& entry = entries.emplace_back(Json{{"id", id}});
    entry.update(json_of(device));
    entry.update({{"model_key", device.model_key()}, {"rule", rule}});
    if (cpuid) entry["cpuid"] = *cpuid;
    if (uuid) entry["uuid"] = *uuid;
  }
  Json unavailable = Json::array();
  for (const auto& [backend, reason] : list.unavailable)
    unavailable.push_back({{"backend", backend}, {"reason", reason}});
  return {{"devices", entries},
          {"simulated", list.simulated},
          {"unavailable", unavailable},
          {"rules_file", list.rules_file.value_or("")}};
}

}  // namespace tunefarm
