#include "worker/supervisor/discovery.h"

#include <fmt/format.h>

#include "common/hardware/host.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "simulator/gpu.h"
#include "worker/supervisor/runner_process.h"

namespace tunefarm {

namespace {

// Returns what follows a UUID's prefix. PyTorch gives a UUID without one, so its callers cannot know whether
// it is a card's or a partition's.
std::string digits_of_uuid(const std::string& uuid) { return lower_case(uuid.substr(uuid.find('-') + 1)); }

// Returns the device that the id names by index or UUID prefix. With neither, it is the first GPU that
// builds kernels, or else the first device.
const FoundDevice& find_in(const Inventory& inventory, const DeviceId& id) {
  const std::vector<FoundDevice>& devices = inventory.devices;
  if (devices.empty()) throw std::runtime_error("no device: " + inventory.trouble.value_or(""));
  if (!id.name) {
    const auto gpu = std::ranges::find_if(devices, [](const FoundDevice& device) {
      return device.descriptor.type == "gpu" && !device.runs_only_programs();
    });
    return gpu != devices.end() ? *gpu : devices.front();
  }
  const auto fits = [&](const FoundDevice& device) {
    return id.index ? DeviceId::parse(device.id).index == id.index
                    : device.uuid && digits_of_uuid(*device.uuid).starts_with(digits_of_uuid(*id.name));
  };
  const auto count = std::ranges::count_if(devices, fits);
  if (count == 1) return *std::ranges::find_if(devices, fits);
  if (count > 1) throw InputError(Place{"--device"}, fmt::format("several UUIDs begin as in {}", id.text));
  throw InputError(Place{"--device"},
                   fmt::format("there is no {}; the last is {}{}", id.text, devices.back().id,
                               inventory.trouble ? ". " + *inventory.trouble : ""));
}

// Returns the back end on whose GPU a user's program runs. A vendor's own is preferred if it has a device, as
// it can hide other GPUs from the program.
std::string backend_of_gpu(const DeviceNeed& need) {
  if (need.gpu_backend) return *need.gpu_backend;
  for (const BackendTraits& traits : backend_traits()) {
    if (traits.vendor && !take_inventory(traits.name).devices.empty()) return traits.name;
  }
  return default_backend().name;
}

// A folder gets its canonical path, so that "runs/" and "." name one device, and its workers have its name.
ChosenDevice chosen_replay(const DeviceId& id, std::shared_ptr<const RecordingSet> recordings,
                           const std::optional<std::string>& model) {
  namespace fs = std::filesystem;
  const fs::path path =
      fs::is_directory(id.name.value()) ? fs::canonical(id.name.value()) : fs::absolute(id.name.value());
  Descriptor descriptor = replay_descriptor(*recordings, model);
  return {.spec = {.id = DeviceId::parse("replay:" + path.string()), .replay = {.model = model}},
          .descriptor = std::move(descriptor),
          .recordings = std::move(recordings)};
}

ChosenDevice chosen_in(const Inventory& inventory, const DeviceId& id) {
  const FoundDevice& found = find_in(inventory, id);
  ChosenDevice device = chosen(found);
  if (found.runs_only_programs()) device.trouble_with_kernels = inventory.trouble;
  return device;
}

ChosenDevice chosen_for_commands(const DeviceId& id) {
  if (id.name) return for_commands(choose_devices({*id.name})[0]);
  return {{DeviceId::parse(kCommandBackend)}, for_commands(Descriptor{.type = "cpu"})};
}

Inventory ask_lister(const std::string& backend) {
  constexpr double kPatienceSeconds = 60;
  RunnerProcess runner({.id = DeviceId::parse(backend), .role = RunnerRole::kLister});
  if (!runner.has_message(kPatienceSeconds)) return {{}, "its drivers do not answer"};
  const std::optional<Received<wire::FromRunner>> reply = runner.receive();
  if (!reply) {
    const int status = runner.end();
    return {
        {},
        fmt::format("a driver ended the process with {}. {}", describe_exit(status), runner.last_words())};
  }
  Inventory inventory{{}, unless_empty(reply->message.device_fault() + reply->message.devices().trouble())};
  for (const auto& entry : reply->message.devices().entries()) inventory.devices.push_back(from_wire(entry));
  return inventory;
}

// Gives cards the modes that their vendor's own back end finds, which an open standard cannot tell.
void note_modes_of_cards(const BackendTraits& vendors_own, std::vector<FoundDevice>& devices) {
  const auto is_its_card = [&](const FoundDevice& device) {
    return device.lock_name && vendors_own.vendor == device.descriptor.vendor;
  };
  if (std::ranges::none_of(devices, is_its_card)) return;
  for (const FoundDevice& card : ask_lister(vendors_own.name).devices) {
    for (FoundDevice& device : devices) {
      if (device.lock_name == card.lock_name) device.mode = card.mode;
    }
  }
}

}  // namespace

Inventory take_inventory(const std::string& backend) {
  Inventory inventory = ask_lister(backend);
  for (const BackendTraits& other : backend_traits()) {
    if (other.name != backend) note_modes_of_cards(other, inventory.devices);
  }
  return inventory;
}

FoundDevice find_host_of_commands(const DeviceId& command_device) {
  if (!command_device.name) return {.id = "cpu", .descriptor = hardware::describe_host()};
  const DeviceId host = DeviceId::parse(*command_device.name);
  return find_in(take_inventory(host.backend), host);
}

void ChosenDevice::require_kernels() const {
  if (trouble_with_kernels) throw std::runtime_error("no device: " + *trouble_with_kernels);
}

ChosenDevice chosen(const FoundDevice& device) {
  if (device.runs_only_programs())
    return {{.id = DeviceId::parse(fmt::format("{}:{}", kCommandBackend, device.lasting_id())),
             .card = spec_of(device).card},
            device.descriptor};
  return {.spec = spec_of(device), .descriptor = device.descriptor, .compiler = compiler_spec_of(device)};
}

ChosenDevice for_commands(const ChosenDevice& device) {
  if (find_backend_traits(device.descriptor.backend) == nullptr) return device;
  const std::string gpu = device.descriptor.type == "cpu" ? "" : ":" + device.spec.id.text;
  return {{.id = DeviceId::parse(kCommandBackend + gpu), .card = device.spec.card},
          for_commands(device.descriptor)};
}

void add_once(std::vector<ChosenDevice>& devices, const ChosenDevice& device) {
  if (std::ranges::none_of(devices,
                           [&](const ChosenDevice& other) { return other.spec.id == device.spec.id; }))
    devices.push_back(device);
}

std::vector<ChosenDevice> suited_to(const Problem& problem, const std::vector<ChosenDevice>& devices) {
  std::vector<ChosenDevice> suited;
  for (const ChosenDevice& device : devices) {
    if (problem.kernel() != nullptr) device.require_kernels();
    add_once(suited, problem.runs_programs() ? for_commands(device) : device);
  }
  return suited;
}

std::string backend_for(const Problem& problem) {
  const auto for_need = [](const DeviceNeed& need) -> std::string {
    return need.is_gpu ? fmt::format("{}:{}", kCommandBackend, backend_of_gpu(need)) : kCommandBackend;
  };
  return std::visit(ByKind{[](const KernelSpec& kernel) { return kernel.backend; },
                           [&](const Commands& commands) { return for_need(commands.device); },
                           [&](const TensorProgram& program) { return for_need(program.device); },
                           [](const ModuleSpec&) -> std::string { return "sim:tpu-v4"; },
                           [](const SpaceSpec&) { return default_backend().name; }},
                    problem.kind);
}

std::vector<ChosenDevice> choose_devices(const std::vector<std::string>& names,
                                         const std::optional<std::string>& model) {
  std::vector<DeviceId> ids;
  std::vector<std::shared_ptr<const RecordingSet>> recordings;
  std::vector<RecordingFile> files;  // the first of each replay device
  for (const std::string& name : names) {
    const DeviceId& id = ids.emplace_back(DeviceId::parse(name));
    if (id.backend != kReplayBackend) continue;
    recordings.push_back(std::make_shared<const RecordingSet>(RecordingSet::read(id.name.value())));
    files.push_back(recordings.back()->members()[0].file);
  }
  if (files.empty() && model) {
    throw InputError(Place{"--model"}, "with --device, it names the device of a replay:FILE");
  }
  const std::vector<std::optional<std::string>> models = models_for(files, model);

  std::map<std::string, Inventory> inventories;
  std::vector<ChosenDevice> devices;
  size_t replays = 0;
  for (const DeviceId& id : ids) {
    if (id.backend == kReplayBackend) {
      add_once(devices, chosen_replay(id, recordings[replays], models[replays]));
      ++replays;
    } else if (id.backend == kSimBackend) {
      add_once(devices, chosen_simulated(*id.name));
    } else if (id.backend == kCommandBackend) {
      add_once(devices, chosen_for_commands(id));
    } else {
      if (!inventories.contains(id.backend)) inventories[id.backend] = take_inventory(id.backend);
      add_once(devices, chosen_in(inventories[id.backend], id));
    }
  }
  return devices;
}

ChosenDevice chosen_simulated(const std::string& name) {
  Descriptor descriptor = sim::find_simulated(name);
  return {{DeviceId::parse("sim:" + sim::canonical_name(name))}, std::move(descriptor)};
}

}  // namespace tunefarm
