#include "app/devices.h"

#include <fmt/format.h>

#include "common/backend_traits.h"
#include "common/hardware/host.h"
#include "common/hardware/rules.h"
#include "common/hardware/words.h"
#include "common/text.h"
#include "simulator/gpu.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::app {
namespace {

// Returns the CPUID text of an x86 CPU, or nothing for any other device.
std::optional<std::string> cpuid_of(const Descriptor& device) {
  const auto host = hardware::host_processor();
  if (!host || device.type != "cpu") return std::nullopt;
  return unless_empty(cpuid_text(host->cpuid));
}

// Returns a device rule that matches only this device, for the user to complete.
std::string rule_for(const Descriptor& device) {
  const std::optional<std::string> cpuid = cpuid_of(device);
  const std::string name = hardware::plain_name(device.model.substr(0, device.model.find(", ")));
  return fmt::format("[[rule]]\n{} = \"{}\"\nvendor = \"{}\"\ntype = \"{}\"\ngeneration = \"{}\"\n",
                     cpuid ? "cpuid" : "name", cpuid.value_or(name), device.vendor, device.type,
                     device.generation);
}

}  // namespace

DeviceList list_devices() {
  DeviceRules::of_user();  // reports bad rules as bad input; in the runner they would look like no devices
  DeviceList list{.simulated = sim::simulated_names(), .rules_file = DeviceRules::path_of_user()};
  for (const std::string& backend : backend_names()) {
    const Inventory inventory = take_inventory(backend);
    for (const FoundDevice& found : inventory.devices)
      list.devices.push_back(
          {found.id, found.descriptor, found.uuid, cpuid_of(found.descriptor), rule_for(found.descriptor)});
    if (inventory.trouble) list.unavailable.push_back({backend, *inventory.trouble});
  }
  return list;
}

}  // namespace tunefarm::app
