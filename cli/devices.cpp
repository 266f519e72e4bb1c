#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/table.h"
#include "worker/discovery.h"

namespace tunefarm::cli {

int run_devices(bool json) {
  const Inventory inventory = Inventory::take();
  if (inventory.devices.empty()) spdlog::warn("no device: {}", inventory.why_none);
  Json entries = Json::array();
  std::vector<Row> rows{{"id", "vendor", "type", "generation", "model", "driver"}};
  for (const auto& [id, device] : inventory.devices) {
    entries.emplace_back(Json{{"id", id}}).update(json_of(device));
    rows.push_back({id, device.vendor, device.type, device.generation, device.model, device.driver});
  }
  if (json) {
    print_json({{"devices", entries}});
  } else if (!inventory.devices.empty()) {
    fmt::print("{}", format_table(rows));
  }
  return 0;
}

}  // namespace tunefarm::cli
