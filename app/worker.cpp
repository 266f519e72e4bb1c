#include "app/worker.h"

#include <fmt/format.h>

#include "app/local_workers.h"
#include "app/option_values.h"
#include "app/store_access.h"
#include "common/text.h"
#include "worker/supervisor/agent.h"
#include "worker/supervisor/compiler_pool.h"

namespace tunefarm::app {
namespace {

[[noreturn]] void refuse_commands() {
  throw InputError(Place{"--device"}, "a worker runs commands only with --allow-commands");
}

// Returns this machine's devices, without those that need a permission that the options do not give.
std::vector<ChosenDevice> all_devices(const WorkerCommandOptions& options, const Reporter& reporter) {
  const bool allows_commands = options.allows_commands;
  std::vector<ChosenDevice> devices;
  std::string troubles;
  for (const std::string& backend : backend_names()) {
    const Inventory inventory = take_inventory(backend);
    std::string trouble = inventory.trouble.value_or("it needs --allow-commands");
    if (!inventory.devices.empty() && inventory.trouble) reporter.warn(printable(*inventory.trouble));
    for (const FoundDevice& found : inventory.devices) {
      if (found.runs_only_programs() && !allows_commands) continue;
      const ChosenDevice device = chosen(found);
      const std::optional<std::string> danger = danger_under_mps(device.spec);
      if (danger && !options.settings.allows_mps) {
        reporter.warn(printable(*danger));
        trouble = "it needs --allow-mps";
      } else {
        devices.push_back(device);
      }
    }
    troubles += fmt::format("\n  {}: {}", backend, trouble);
  }
  if (devices.empty() && !allows_commands) throw std::runtime_error("no device:" + troubles);
  return devices;
}

// Returns the traits of the back end that lists a device, or the GPU of a command device. It may be null.
const BackendTraits* listing_backend_of(const DeviceId& id) {
  const bool stands_for_gpu = id.backend == kCommandBackend && id.name;
  return find_backend_traits(stands_for_gpu ? DeviceId::parse(*id.name).backend : id.backend);
}

// Adds a command device for each device. Where a vendor's own back end has found devices, the other back
// ends' devices of that vendor are taken to be the same cards, and get none. Its processors are no such
// cards.
void add_command_devices(std::vector<ChosenDevice>& devices) {
  const std::vector<ChosenDevice> hardware = devices;
  for (const ChosenDevice& device : hardware) {
    const auto is_vendors_own = [&](const ChosenDevice& other) {
      const BackendTraits* traits = listing_backend_of(other.spec.id);
      return traits != nullptr && traits->vendor == device.descriptor.vendor &&
             other.descriptor.type == device.descriptor.type;
    };
    if (is_vendors_own(device) || std::ranges::none_of(hardware, is_vendors_own))
      add_once(devices, for_commands(device));
  }
}

std::vector<ChosenDevice> devices_of_lab(const WorkerCommandOptions& options, const Reporter& reporter) {
  std::vector<ChosenDevice> devices = options.devices.empty()
                                          ? all_devices(options, reporter)
                                          : choose_devices(options.devices, options.model);
  for (const ChosenDevice& device : devices) {
    if (!options.settings.allows_mps) refuse_mps(device.spec);
    if (options.allows_commands || device.descriptor.backend != kCommandBackend) continue;
    device.require_kernels();
    refuse_commands();
  }
  warn_of_recordings(devices, reporter);
  if (options.allows_commands) add_command_devices(devices);
  if (options.allows_commands && options.devices.empty())
    add_once(devices, choose_devices({kCommandBackend})[0]);
  return devices;
}

// A `tune` has already inspected the device that it gives to its worker.
DeviceSpec device_of_tune(const WorkerCommandOptions& options) {
  DeviceSpec spec{.id = DeviceId::parse(options.devices.at(0)),
                  .replay = {.model = options.model},
                  .stable_name = options.stable_name};
  if (options.card)
    spec.card = {*options.card, options.is_card_exclusive ? CardMode::kExclusive : CardMode::kDefault};
  return spec;
}

// Returns an entry for each worker that starts at once. Without --workers, a lab's device starts with one,
// and each problem decides how many join it.
std::vector<ServedDevice> devices_to_serve(const WorkerCommandOptions& options, size_t cores,
                                           const Reporter& reporter) {
  for (const std::string& name : options.devices) {
    if (DeviceId::parse(name).backend == kCommandBackend && !options.allows_commands) refuse_commands();
  }
  if (options.team) return {{.spec = device_of_tune(options)}};

  const std::vector<ChosenDevice> devices = devices_of_lab(options, reporter);
  std::vector<ServedDevice> served;
  for (const ChosenDevice& device : devices) {
    ServedDevice entry{device.spec};
    if (!options.settings.workers && builds_in_its_workers(device.descriptor)) {
      entry.crew_rule = [=](const Problem& problem) {
        return has_room_for_one_worker(problem, device.spec)
                   ? 1
                   : workers_for(problem, device.descriptor, devices, cores);
      };
    }
    const bool runs_kernels_on_card = device.spec.card && device.descriptor.backend != kCommandBackend;
    served.insert(served.end(), runs_kernels_on_card ? 1 : options.settings.workers.value_or(1), entry);
  }
  return served;
}

// A worker may run other people's code, and so confines it. A replay runs none.
void confine_runners(const WorkerCommandOptions& options, std::vector<ServedDevice>& devices) {
  if (options.sandbox.is_off) return;
  const Sandbox sandbox = options.sandbox.sandbox_beside(options.store);
  for (ServedDevice& device : devices) {
    if (device.spec.id.backend == kReplayBackend) continue;
    if (const std::optional<std::string> lack = why_no_sandbox()) {
      throw InputError(
          fmt::format("submitted code cannot be kept from your files here: {}. With --no-sandbox, it "
                      "runs with all of your rights",
                      *lack));
    }
    device.spec.sandbox = sandbox;
  }
}

}  // namespace

void serve_as_worker(const WorkerCommandOptions& options, const Reporter& reporter) {
  WorkerOptions worker{.coordinator = find_coordinator(options.store, wire::Member::WORKER, reporter),
                       .data_dir = options.store.data_folder(),
                       .name = options.name.value_or(host_name()),
                       .compilers = options.compilers.value_or(CompilerPool::usual_size()),
                       .drain_s = parse_seconds(options.drain_timeout, "--drain-timeout"),
                       .health_path = options.health_file};
  if (options.team) worker.tune = {*options.team, options.device_class};
  if (options.exit_when_idle) worker.max_idle_s = parse_seconds(*options.exit_when_idle, "--exit-when-idle");
  worker.devices = devices_to_serve(options, worker.compilers, reporter);
  for (ServedDevice& device : worker.devices) options.settings.apply_to(device.spec);
  confine_runners(options, worker.devices);
  std::optional<ScratchFolder> own_folder;
  worker.shared_folder = options.shared_folder ? std::filesystem::path(*options.shared_folder)
                                               : own_folder.emplace(worker.data_dir).path();
  raise_file_limit();
  run_worker(worker);
}

}  // namespace tunefarm::app
