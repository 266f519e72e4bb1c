#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "common/hardware/host.h"
#include "common/hardware/rules.h"
#include "common/hardware/words.h"
#include "common/text.h"
#include "simulator/gpu.h"
#include "views/json.h"
#include "views/table.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::cli {
namespace {

// Returns the CPUID text of an x86 CPU, or an empty string for any other device.
std::string cpuid_of(const Descriptor& device) {
  const auto host = hardware::host_processor();
  return host && device.type == "cpu" ? cpuid_text(host->cpuid) : "";
}

// Returns a device rule that matches only this device, for the user to complete.
std::string rule_for(const Descriptor& device) {
  const std::string cpuid = cpuid_of(device);
  const std::string name = hardware::plain_name(device.model.substr(0, device.model.find(", ")));
  return fmt::format("[[rule]]\n{} = \"{}\"\nvendor = \"{}\"\ntype = \"{}\"\ngeneration = \"{}\"\n",
                     cpuid.empty() ? "name" : "cpuid", cpuid.empty() ? name : cpuid, device.vendor,
                     device.type, device.generation);
}

}  // namespace

int run_devices(bool json) {
  DeviceRules::of_user();  // reports bad rules as bad input; in the runner they would look like no devices
  std::vector<FoundDevice> devices;
  Json unavailable = Json::array();
  std::string reasons;
  for (const std::string& backend : backend_names()) {
    const Inventory inventory = take_inventory(backend);
    devices.insert(devices.end(), inventory.devices.begin(), inventory.devices.end());
    if (inventory.trouble.empty()) continue;
    unavailable.push_back({{"backend", backend}, {"reason", inventory.trouble}});
    reasons += printable(fmt::format("{}: {}\n", backend, inventory.trouble));
  }
  if (devices.empty()) spdlog::warn("no device:\n{}", trimmed(reasons));

  Json entries = Json::array();
  std::vector<Row> rows{{"id", "vendor", "type", "generation", "model", "driver", "UUID"}};
  std::string advice;
  for (const FoundDevice& found : devices) {
    const std::string& id = found.id;
    const Descriptor& device = found.descriptor;
    Json& entry = entries.emplace_back(Json{{"id", id}});
    entry.update(json_of(device));
    entry.update({{"model_key", device.model_key()}, {"rule", rule_for(device)}});
    if (const std::string cpuid = cpuid_of(device); !cpuid.empty()) entry["cpuid"] = cpuid;
    rows.push_back({id, device.vendor, device.type, device.generation, device.model, device.driver,
                    found.uuid.value_or("")});
    if (found.uuid) entry["uuid"] = *found.uuid;
    if (device.generation != "unknown") continue;
    advice += fmt::format(
        "\nThe generation of {} is unknown. Name it in this rule, and add the rule to {}.\n"
        "docs/devices.md says how to contribute it.\n\n{}",
        id, DeviceRules::path_of_user(), rule_for(device));
  }

  if (json) {
    print_json({{"devices", entries},
                {"simulated", sim::simulated_names()},
                {"unavailable", unavailable},
                {"rules_file", DeviceRules::path_of_user()}});
  } else if (!devices.empty()) {
    fmt::print("{}\nSimulated, as sim:NAME: {}\n{}{}{}", format_table(rows),
               fmt::join(sim::simulated_names(), ", "), reasons.empty() ? "" : "\nUnavailable:\n", reasons,
               advice);
  }
  return 0;
}

}  // namespace tunefarm::cli
