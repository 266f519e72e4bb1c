#include "worker/discovery.h"

#include <fmt/format.h>

#include "common/text.h"
#include "common/wire/convert.h"
#include "simulator/gpu.h"
#include "worker/runner_process.h"

namespace tunefarm {

namespace {

const FoundDevice& find_in(const Inventory& inventory, const std::string& text) {
  const std::vector<FoundDevice>& devices = inventory.devices;
  if (devices.empty()) throw std::runtime_error("no device: " + inventory.trouble);
  const DeviceName name = DeviceName::parse(text);
  if (name.path.empty()) {
    const auto gpu = std::ranges::find_if(
        devices, [](const FoundDevice& device) { return device.descriptor.type == "gpu"; });
    return gpu != devices.end() ? *gpu : devices.front();
  }
  const auto fits = [&](const FoundDevice& device) {
    return name.index ? DeviceName::parse(device.id).index == name.index
                      : lower_case(device.uuid).starts_with(lower_case(name.path));
  };
  const auto count = std::ranges::count_if(devices, fits);
  if (count == 1) return *std::ranges::find_if(devices, fits);
  if (count > 1) throw InputError(Place{"--device"}, fmt::format("several UUIDs begin as in {}", text));
  throw InputError(Place{"--device"}, fmt::format("there is no {}; the last is {}{}", text, devices.back().id,
                                                  inventory.trouble.empty() ? "" : ". " + inventory.trouble));
}

}  // namespace

Inventory take_inventory(const std::string& backend) {
  constexpr double kPatienceSeconds = 60;
  RunnerProcess runner({std::string(kListerPrefix) + backend});
  if (!runner.has_message(kPatienceSeconds)) return {{}, "its drivers do not answer"};
  const std::optional<wire::FromRunner> reply = runner.receive();
  if (!reply) {
    const int status = runner.end();
    return {
        {},
        fmt::format("a driver ended the process with {}. {}", describe_exit(status), runner.last_words())};
  }
  Inventory inventory{{}, reply->device_fault() + reply->devices().trouble()};
  for (const auto& entry : reply->devices().entries())
    inventory.devices.push_back(
        {entry.id(), from_wire(entry.device()), entry.uuid(), entry.compiler(), entry.lock_name()});
  return inventory;
}

FoundDevice find_device(const std::string& name) {
  return find_in(take_inventory(DeviceName::parse(name).backend), name);
}

ChosenDevice for_commands(const ChosenDevice& device) {
  if (std::ranges::count(kRealBackends, device.descriptor.backend) == 0) return device;
  const std::string gpu = device.descriptor.type == "cpu" ? "" : ":" + device.spec.id;
  return {{kCommandBackend + gpu}, for_commands(device.descriptor)};
}

void add_once(std::vector<ChosenDevice>& devices, const ChosenDevice& device) {
  if (std::ranges::none_of(devices,
                           [&](const ChosenDevice& other) { return other.spec.id == device.spec.id; }))
    devices.push_back(device);
}

std::vector<ChosenDevice> suited_to(const Problem& problem, const std::vector<ChosenDevice>& devices) {
  std::vector<ChosenDevice> suited;
  for (const ChosenDevice& device : devices)
    add_once(suited, problem.commands ? for_commands(device) : device);
  return suited;
}

std::string backend_for(const Problem& problem) {
  if (problem.graph) return "sim:tpu-v4";
  if (!problem.commands || problem.commands->needs == Commands::Needs::kCpu)
    return problem.backend.empty() ? "opencl" : problem.backend;
  const bool is_cuda =
      problem.commands->needs == Commands::Needs::kCuda || !take_inventory(cuda::kBackend).devices.empty();
  return is_cuda ? "command:cuda" : "command:opencl";
}

std::vector<ChosenDevice> choose_devices(const std::vector<std::string>& names, const std::string& model) {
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

  std::map<std::string, Inventory> inventories;
  std::vector<ChosenDevice> chosen;
  size_t replays = 0;
  for (const std::string& name : names) {
    ChosenDevice device;
    if (const DeviceName parsed = DeviceName::parse(name); parsed.backend == kReplayBackend) {
      device.descriptor = replay_descriptor(files[replays], models[replays]);
      device.spec = {"replay:" + std::filesystem::absolute(parsed.path).string(), models[replays]};
      device.recording = files[replays].recording;
      ++replays;
    } else if (parsed.backend == kSimBackend) {
      device.descriptor = sim::find_simulated(parsed.path);
      device.spec.id = "sim:" + sim::lasting_name(parsed.path);
    } else if (parsed.backend == kCommandBackend) {
      device = parsed.path.empty() ? ChosenDevice{{kCommandBackend}, for_commands(Descriptor{.type = "cpu"})}
                                   : for_commands(choose_devices({parsed.path})[0]);
    } else {
      if (!inventories.contains(parsed.backend)) inventories[parsed.backend] = take_inventory(parsed.backend);
      const FoundDevice& found = find_in(inventories[parsed.backend], name);
      device = {{found.lasting_id()}, found.descriptor, nullptr, found.compiler};
    }
    add_once(chosen, device);
  }
  return chosen;
}

}  // namespace tunefarm
