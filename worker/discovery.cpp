#include "worker/discovery.h"

#include <fmt/core.h>

#include "common/text.h"
#include "common/wire/convert.h"
#include "worker/runner_process.h"

namespace tunefarm {

DeviceName DeviceName::parse(const std::string& text) {
  const size_t colon = text.find(':');
  DeviceName name{lower_case(text.substr(0, colon)), {}};
  if (name.backend != "opencl") {
    throw InputError(Place{"--device"}, unknown_name("kind of device", name.backend, {"opencl"}));
  }
  if (colon != std::string::npos) {
    name.index = parse_number<size_t>(std::string_view(text).substr(colon + 1));
    if (!name.index)
      throw InputError(Place{"--device"}, fmt::format("expected opencl or opencl:N, not '{}'", text));
  }
  return name;
}

Inventory Inventory::take() {
  constexpr double kPatienceSeconds = 60;
  RunnerProcess runner;
  if (!runner.has_message(kPatienceSeconds)) return {{}, "the OpenCL drivers do not answer"};
  const std::optional<wire::FromRunner> reply = runner.receive();
  if (!reply) {
    const int status = runner.end();
    return {{},
            fmt::format("an OpenCL driver ended the process with {}. {}", describe_exit(status),
                        runner.last_words())};
  }
  Inventory inventory{{}, reply->device_fault()};
  for (const auto& entry : reply->devices().entries())
    inventory.devices.push_back({entry.id(), from_wire(entry.device())});
  return inventory;
}

const FoundDevice& Inventory::choose(const std::string& name) const {
  const DeviceName wanted = DeviceName::parse(name);
  if (devices.empty()) throw std::runtime_error("no device: " + why_none);
  if (!wanted.index) {
    const auto gpu = std::ranges::find_if(
        devices, [](const FoundDevice& device) { return device.descriptor.type == "gpu"; });
    return gpu != devices.end() ? *gpu : devices.front();
  }
  if (*wanted.index >= devices.size()) {
    throw InputError(Place{"--device"},
                     fmt::format("there is no {}; the last is {}", name, devices.back().id));
  }
  return devices[*wanted.index];
}

}  // namespace tunefarm
