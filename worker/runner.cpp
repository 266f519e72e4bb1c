#include "worker/runner.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <functional>

#include "common/wire/convert.h"
#include "worker/channel.h"
#include "worker/device.h"
#include "worker/device_lock.h"
#include "worker/measure/task.h"
#include "worker/pocl_cache.h"

namespace tunefarm {
namespace {

void send(const wire::FromRunner& message) {
  if (!write_message(kChannelFd, message)) _exit(0);
}

void send_devices(const Inventory& inventory, const wire::Replayable& replayable = {}) {
  wire::FromRunner message;
  message.mutable_devices()->set_trouble(inventory.trouble);
  for (const FoundDevice& device : inventory.devices) {
    wire::FromRunner::Devices::Entry& entry = *message.mutable_devices()->add_entries();
    entry.set_id(device.id);
    entry.set_uuid(device.uuid);
    entry.set_compiler(device.compiler);
    entry.set_lock_name(device.lock_name);
    *entry.mutable_device() = to_wire(device.descriptor);
    *entry.mutable_replayable() = replayable;
  }
  send(message);
}

void send_phase(const Phase& phase) {
  wire::FromRunner message;
  *message.mutable_phase() = phase;
  send(message);
}

// PoCL hides its device where it cannot make its cache, as for an account without a home folder.
Inventory list_devices(const std::string& backend) {
  if (backend == cuda::kBackend) return find_cuda_devices();
  std::error_code ignored;
  std::string cache = std::filesystem::temp_directory_path(ignored) / "tunefarm-XXXXXX";
  if (mkdtemp(cache.data()) == nullptr) return find_opencl_devices();
  setenv("POCL_CACHE_DIR", cache.c_str(), 0);
  const std::unique_ptr<char, std::function<void(char*)>> remover(
      cache.data(), [&](char* folder) { std::filesystem::remove_all(folder, ignored); });
  return find_opencl_devices();
}

std::unique_ptr<Device> open_device(const DeviceSpec& spec) {
  if (spec.id.starts_with(kCompilerPrefix)) return open_compiler(spec);
  const DeviceName name = DeviceName::parse(spec.id);
  if (name.backend == kReplayBackend) return open_replay_device(spec);
  send_phase({});
  const DeviceLock::Hold hold =
      DeviceLock().acquire(DeviceLock::Use::kCompile);  // loading a compiler is work too
  PhaseReporter({}, send_phase).enter(Phase::PREPARING);
  if (name.backend == kCommandBackend) return open_command_device(spec);
  if (name.backend == kSimBackend) return open_simulated_device(spec);
  return name.backend == cuda::kBackend ? open_cuda_device(spec) : open_opencl_device(spec);
}

bool await_request(Device& device, wire::ToRunner& request) {
  constexpr int kIdleMs = 10'000;
  if (pollfd channel{kChannelFd, POLLIN, 0}; poll(&channel, 1, kIdleMs) == 0) device.rest();
  return read_message(kChannelFd, request);
}

void serve(Device& device) {
  std::shared_ptr<const Problem> problem;
  for (wire::ToRunner request; await_request(device, request);) {
    const wire::Task& task = request.task();
    PhaseReporter phases({task.compile_limit_s(), task.launch_limit_s()}, send_phase);
    wire::FromRunner reply;
    try {
      phases.enter(Phase::PREPARING);
      const bool has_data = task.kind() != wire::Task::COMPILE;
      if (request.has_problem())
        problem = std::make_shared<const Problem>(from_wire(request.problem(), has_data));
      if (!problem || (has_data && problem->hash != task.problem_hash())) {
        throw InputError("the problem did not reach the runner whole");
      }
      *reply.mutable_answer() = device.perform(problem, task, phases);
    } catch (const InputError& error) {
      reply.mutable_answer()->set_problem_fault(error.what());
    } catch (const std::bad_alloc&) {
      *reply.mutable_answer()->add_outcomes() = to_wire(lack_of_host_memory().outcome());
      reply.mutable_answer()->set_machine_bound(true);
    }
    send(reply);
  }
}

void cap_memory(uint64_t memory_limit) {
  // Not the address space, of which drivers and our fences reserve far more than they use.
  const auto machine_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const uint64_t bytes = memory_limit > 0 ? memory_limit : machine_bytes / 4 * 3;
  const rlimit data{bytes, bytes};
  setrlimit(RLIMIT_DATA, &data);
}

void confine() {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // A scheduler signals every process of a job; whether to finish the task is the worker's decision.
  sigset_t drain;
  sigemptyset(&drain);
  sigaddset(&drain, SIGTERM);
  sigprocmask(SIG_BLOCK, &drain, nullptr);
}

}  // namespace

int run_runner(const DeviceSpec& spec, const std::string& scratch_folder) {
  confine();
  if (!scratch_folder.empty()) {
    std::filesystem::current_path(scratch_folder);  // so that no compiler finds a file that did not travel
    const std::string cache = spec.id.starts_with("opencl") ? spec.binary_folder("pocl") : "";
    if (!cache.empty()) trim_pocl_cache(cache);
    setenv("POCL_CACHE_DIR", (access(cache.c_str(), W_OK) == 0 ? cache : scratch_folder).c_str(), 0);
  }
  try {
    if (spec.id.starts_with(kListerPrefix)) {
      send_devices(list_devices(spec.id.substr(kListerPrefix.size())));
    } else {
      const std::unique_ptr<Device> device = open_device(spec);
      // Only now: PoCL would derive its limits, and so the device's class, from the cap.
      cap_memory(spec.memory_limit);
      send_devices({{device->identity()}}, device->replayable());
      serve(*device);
    }
  } catch (const std::exception& error) {
    wire::FromRunner message;
    message.set_device_fault(error.what());
    send(message);
  }
  _exit(0);  // drivers may hang in their destructors
}

}  // namespace tunefarm
