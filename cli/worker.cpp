#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/submission.h"
#include "common/text.h"
#include "worker/supervisor/agent.h"
#include "worker/supervisor/compiler_pool.h"

namespace tunefarm::cli {
namespace {

std::vector<ChosenDevice> all_devices(bool may_be_none) {
  std::vector<ChosenDevice> devices;
  std::string troubles;
  for (const std::string& backend : backend_names()) {
    const Inventory inventory = take_inventory(backend);
    troubles += fmt::format("\n  {}: {}", backend, inventory.trouble);
    if (!inventory.devices.empty() && !inventory.trouble.empty())
      spdlog::warn("{}", printable(inventory.trouble));
    for (const FoundDevice& found : inventory.devices) devices.push_back(chosen(found));
  }
  if (devices.empty() && !may_be_none) throw std::runtime_error("no device:" + troubles);
  return devices;
}

// Adds a command device for each device. A card that several back ends see runs commands through its vendor's
// own back end.
void add_command_devices(std::vector<ChosenDevice>& devices) {
  const std::vector<ChosenDevice> hardware = devices;
  for (const ChosenDevice& device : hardware) {
    const auto is_vendors_own = [&](const ChosenDevice& other) {
      const BackendTraits* traits = find_backend_traits(other.descriptor.backend);
      return traits != nullptr && traits->vendor == device.descriptor.vendor;
    };
    if (is_vendors_own(device) || std::ranges::none_of(hardware, is_vendors_own))
      add_once(devices, for_commands(device));
  }
}

std::vector<DeviceSpec> devices_to_serve(const WorkerFlags& flags) {
  for (const std::string& name : flags.devices) {
    if (DeviceId::parse(name).backend == kCommandBackend && !flags.allows_commands)
      throw InputError(Place{"--device"}, "a worker runs commands only with --allow-commands");
  }
  // A `tune` has already inspected the device that it gives to its worker.
  if (!flags.team.empty()) {
    DeviceSpec spec{.id = DeviceId::parse(flags.devices.at(0))};
    if (!flags.model.empty()) spec.replay.model = flags.model;
    return {spec};
  }
  std::vector<ChosenDevice> devices =
      flags.devices.empty() ? all_devices(flags.allows_commands) : choose_devices(flags.devices, flags.model);
  warn_of_recordings(devices);
  if (flags.allows_commands) add_command_devices(devices);
  if (flags.allows_commands && flags.devices.empty()) add_once(devices, choose_devices({kCommandBackend})[0]);
  std::vector<DeviceSpec> specs;
  specs.reserve(devices.size());
  for (const ChosenDevice& device : devices) specs.push_back(device.spec);
  return specs;
}

}  // namespace

int run_worker(const WorkerFlags& flags) {
  WorkerOptions options{.coordinator = find_coordinator(flags.store, wire::Member::WORKER),
                        .data_dir = flags.store.data_folder(),
                        .name = flags.name.empty() ? host_name() : flags.name,
                        .compilers = flags.compilers.value_or(CompilerPool::usual_size()),
                        .drain_s = parse_seconds(flags.drain_timeout, "--drain-timeout")};
  if (!flags.health_file.empty()) options.health_path = flags.health_file;
  if (!flags.team.empty()) {
    OwningTune& tune = options.tune.emplace(OwningTune{.team = flags.team});
    if (!flags.device_class.empty()) tune.device_class = flags.device_class;
    if (!flags.reference_folder.empty()) tune.reference_folder = flags.reference_folder;
  }
  if (!flags.exit_when_idle.empty())
    options.max_idle_s = parse_seconds(flags.exit_when_idle, "--exit-when-idle");
  for (DeviceSpec& spec : devices_to_serve(flags)) {
    spec.replay.delay = flags.replay_delay;
    if (!flags.replay_noise.empty()) spec.replay.noise = flags.replay_noise;
    if (flags.memory_limit > 0) spec.memory_limit_bytes = flags.memory_limit;
    options.devices.insert(options.devices.end(), flags.workers, spec);
  }
  raise_file_limit();
  tunefarm::run_worker(options);
  return 0;
}

}  // namespace tunefarm::cli
