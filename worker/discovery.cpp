#include "worker/discovery.h"

#include <fmt/core.h>

#include "common/text.h"
#include "common/wire/convert.h"
#include "worker/runner_process.h"

namespace tunefarm {

namespace {

const FoundDevice& find_in(const Inventory& inventory, const std::string& name) {
  const std::vector<FoundDevice>& devices = inventory.devices;
  if (devices.empty()) throw std::runtime_error("no device: " + inventory.why_none);
  const std::optional<size_t> index = DeviceName::parse(name).index;
  if (!index) {
    const auto gpu = std::ranges::find_if(
        devices, [](const FoundDevice& device) { return device.descriptor.type == "gpu"; });
    return gpu != devices.end() ? *gpu : devices.front();
  }
  if (*index >= devices.size()) {
    throw InputError(Place{"--device"},
                     fmt::format("there is no {}; the last is {}", name, devices.back().id));
  }
  return devices[*index];
}

}  // namespace

DeviceName DeviceName::parse(const std::string& text) {
  const Place place{"--device"};
  const size_t colon = text.find(':');
  const std::string rest = colon == std::string::npos ? "" : text.substr(colon + 1);
  DeviceName name{lower_case(text.substr(0, colon)), parse_number<size_t>(rest), rest};
  if (name.backend == kReplayBackend) {
    if (rest.empty()) throw InputError(place, "expected replay:FILE");
  } else if (name.backend != "opencl") {
    throw InputError(place, unknown_name("kind of device", name.backend, {"opencl", kReplayBackend}));
  } else if (colon != std::string::npos && !name.index) {
    throw InputError(place, fmt::format("expected opencl or opencl:N, not '{}'", text));
  }
  return name;
}

std::vector<std::string> DeviceSpec::flags() const {
  std::vector<std::string> all{"--device=" + id};
  if (!model.empty()) all.push_back("--model=" + model);
  if (replay_delay > 0) all.push_back(fmt::format("--replay-delay={}", replay_delay));
  if (memory_limit > 0) all.push_back(fmt::format("--memory-limit={}", memory_limit));
  return all;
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
  for (const auto& entry : reply->devices().entries()) {
    inventory.devices.push_back({entry.id(), from_wire(entry.device())});
  }
  return inventory;
}

std::vector<ChosenDevice> choose_devices(std::vector<std::string> names, const std::string& model) {
  if (names.empty()) names = {"opencl"};
  std::vector<RecordingFile> files;
  for (const std::string& name : names) {
    if (const DeviceName parsed = DeviceName::parse(name); parsed.backend == kReplayBackend) {
      files.push_back(RecordingFile::read(parsed.path));
    }
  }
  if (files.empty() && !model.empty()) {
    throw InputError(Place{"--model"}, "with --device, it names the device of a replay:FILE");
  }
  const std::vector<std::string> models = models_for(files, model);

  std::optional<Inventory> inventory;
  std::vector<ChosenDevice> chosen;
  size_t replays = 0;
  for (const std::string& name : names) {
    ChosenDevice device;
    if (const DeviceName parsed = DeviceName::parse(name); parsed.backend == kReplayBackend) {
      device = {{"replay:" + std::filesystem::absolute(parsed.path).string(), models[replays]},
                replay_descriptor(files[replays], models[replays]),
                files[replays].recording};
      ++replays;
    } else {
      if (!inventory) inventory = Inventory::take();
      const FoundDevice& found = find_in(*inventory, name);
      device = {{found.id}, found.descriptor};
    }
    if (std::ranges::none_of(chosen,
                             [&](const ChosenDevice& other) { return other.spec.id == device.spec.id; })) {
      chosen.push_back(device);
    }
  }
  return chosen;
}

}  // namespace tunefarm
