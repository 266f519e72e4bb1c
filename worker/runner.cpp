#include "worker/runner.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "backends/registry.h"
#include "common/wire/convert.h"
#include "worker/channel.h"
#include "worker/compile_handler.h"
#include "worker/device.h"
#include "worker/device_lock.h"
#include "worker/measure/kernel_device.h"
#include "worker/measure/measuring_loop.h"

namespace tunefarm {
namespace {

void send(const wire::FromRunner& message) {
  if (!write_message(kChannelFd, message)) _exit(0);
}

void send_devices(const Inventory& inventory, const wire::Replayable& replayable = {}) {
  wire::FromRunner message;
  message.mutable_devices()->set_trouble(inventory.trouble);
  for (const FoundDevice& device : inventory.devices) {
    wire::FromRunner::Devices::Entry& entry = *message.mutable_devices()->add_entries() = to_wire(device);
    *entry.mutable_replayable() = replayable;
  }
  send(message);
}

void send_phase(const Phase& phase) {
  wire::FromRunner message;
  *message.mutable_phase() = phase;
  send(message);
}

std::unique_ptr<Device> open_device(const DeviceSpec& spec) {
  if (spec.id.backend == kReplayBackend) return open_replay_device(spec);
  send_phase({});
  const DeviceLock::Hold hold =
      DeviceLock().acquire(DeviceLock::Use::kCompile);  // loading a compiler is work too
  PhaseReporter({}, send_phase).enter(Phase::PREPARING);
  if (spec.id.backend == kCommandBackend) return open_command_device(spec);
  if (spec.id.backend == kSimBackend) return open_simulated_device(spec);
  return open_kernel_device(spec);
}

// Reads the next request, and lets the handler rest if none comes for a while. Returns false if the worker is
// gone.
bool await_request(TaskHandler& handler, wire::ToRunner& request) {
  constexpr int kIdleMs = 10'000;
  if (pollfd channel{kChannelFd, POLLIN, 0}; poll(&channel, 1, kIdleMs) == 0) handler.rest();
  return read_message(kChannelFd, request);
}

// Performs tasks until the worker closes the channel.
void serve(TaskHandler& handler) {
  std::shared_ptr<const Problem> problem;
  for (wire::ToRunner request; await_request(handler, request);) {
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
      *reply.mutable_answer() = handler.perform(problem, task, phases);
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
  // This limits the data segment, not the address space, of which drivers and our fences reserve far more
  // than they use.
  const auto machine_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const uint64_t bytes = memory_limit > 0 ? memory_limit : machine_bytes / 4 * 3;
  const rlimit data{bytes, bytes};
  setrlimit(RLIMIT_DATA, &data);
}

// Disables core dumps, makes the runner the OOM killer's first choice, and blocks SIGTERM.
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

// A runner works in its scratch folder, so that no compiler finds a file that was not sent with the problem.
void enter_scratch_folder(const DeviceSpec& spec, const std::string& folder) {
  std::filesystem::current_path(folder);
  for (const std::string& name : backend_names())
    backend_called(name).set_driver_folders(folder, name == spec.id.backend ? spec.cache : CodeCache());
}

void play_role(const DeviceSpec& spec) {
  if (spec.role == RunnerRole::kLister) return send_devices(backend_called(spec.id.backend).list_devices());

  if (spec.role == RunnerRole::kCompiler) {
    const std::unique_ptr<TaskHandler> compiler = open_compile_handler(spec);
    cap_memory(spec.memory_limit);
    send_devices({});
    return serve(*compiler);
  }

  // Memory is capped only once the device is open: PoCL would derive its limits, and so the device's class,
  // from the cap.
  const std::unique_ptr<Device> device = open_device(spec);
  cap_memory(spec.memory_limit);
  send_devices({{device->identity()}}, device->replayable());
  serve(*device);
}

}  // namespace

int run_runner(const DeviceSpec& spec, const std::string& scratch_folder) {
  confine();
  if (!scratch_folder.empty()) enter_scratch_folder(spec, scratch_folder);
  try {
    play_role(spec);
  } catch (const std::exception& error) {
    wire::FromRunner message;
    message.set_device_fault(error.what());
    send(message);
  }
  _exit(0);  // drivers may hang in their destructors
}

}  // namespace tunefarm
