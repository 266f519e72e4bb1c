#include "worker/runner/runner.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "backends/registry.h"
#include "common/invariant.h"
#include "common/wire/convert.h"
#include "worker/runner/compile_handler.h"
#include "worker/runner/measure/kernel_device.h"
#include "worker/runner/measure/measuring_loop.h"
#include "worker/runner/sanitize/handler.h"
#include "worker/runner/sanitize/watched_run.h"
#include "worker/runner/supervisor_link.h"
#include "worker/sandbox/confine.h"

namespace tunefarm {
namespace {

void send_devices(const Inventory& inventory, const wire::Replayable& replayable = {}) {
  wire::FromRunner message;
  message.mutable_devices()->set_trouble(inventory.trouble.value_or(""));
  for (const FoundDevice& device : inventory.devices) {
    wire::FromRunner::Devices::Entry& entry = *message.mutable_devices()->add_entries() = to_wire(device);
    *entry.mutable_replayable() = replayable;
  }
  send_to_supervisor(message);
}

void send_phase(const Phase& phase) {
  wire::FromRunner message;
  *message.mutable_phase() = phase;
  send_to_supervisor(message);
}

std::unique_ptr<Device> open_device(const DeviceSpec& spec) {
  if (spec.id.backend == kReplayBackend) return open_replay_device(spec);
  PhaseReporter phases({}, send_phase);
  const DeviceHold hold(DeviceUse::kCompile, phases);  // Loading a compiler is work for the host too.
  if (spec.id.backend == kCommandBackend) return open_command_device(spec, phases);
  if (spec.id.backend == kSimBackend) return open_simulated_device(spec);
  return open_kernel_device(spec);
}

// Returns the next work, and lets the handler rest if none comes for a while.
wire::ToRunner::Work await_work(TaskHandler& handler) {
  constexpr int kIdleMs = 10'000;
  if (pollfd channel{kChannelFd, POLLIN, 0}; poll(&channel, 1, kIdleMs) == 0) handler.rest();
  wire::ToRunner message = receive_from_supervisor().message;
  ensure(message.has_work(), "an idle runner is sent only work");
  return std::move(*message.mutable_work());
}

// Loads the problem that came with the work, if one did. Throws InputError unless the runner then has the
// task's.
void update_problem(const wire::ToRunner::Work& work, std::shared_ptr<const Problem>& problem) {
  const bool has_data = work.task().kind() != wire::Task::COMPILE;
  if (work.has_problem()) problem = std::make_shared<const Problem>(from_wire(work.problem(), has_data));
  if (!problem || (has_data && problem->hash != work.task().problem_hash()))
    throw InputError("the problem did not reach the runner whole");
}

// Performs tasks until the supervisor closes the channel, which ends the process.
[[noreturn]] void serve(TaskHandler& handler) {
  std::shared_ptr<const Problem> problem;
  while (true) {
    const wire::ToRunner::Work work = await_work(handler);
    const wire::Task& task = work.task();
    PhaseReporter phases({task.compile_limit_s(), task.launch_limit_s()}, send_phase);
    wire::FromRunner reply;
    try {
      phases.enter(Phase::PREPARING);
      if (handler.needs_problem()) update_problem(work, problem);
      *reply.mutable_answer() = handler.perform(problem, task, phases);
    } catch (const InputError& error) {
      reply.mutable_answer()->set_problem_fault(error.what());
    } catch (const std::bad_alloc&) {
      *reply.mutable_answer()->add_outcomes() = to_wire(lack_of_host_memory().outcome());
      reply.mutable_answer()->set_machine_bound(true);
    }
    send_to_supervisor(reply);
  }
}

void cap_memory(std::optional<uint64_t> limit_bytes) {
  // This limits the data segment, not the address space, of which drivers and our fences reserve far more
  // than they use.
  const auto machine_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const uint64_t bytes = limit_bytes.value_or(machine_bytes / 4 * 3);
  const rlimit data{bytes, bytes};
  setrlimit(RLIMIT_DATA, &data);
}

// Disables core dumps, makes the runner the OOM killer's first choice, and blocks SIGTERM.
void prepare_process() {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // A scheduler signals every process of a job; whether to finish the task is the supervisor's decision.
  sigset_t drain;
  sigemptyset(&drain);
  sigaddset(&drain, SIGTERM);
  sigprocmask(SIG_BLOCK, &drain, nullptr);
}

void play_role(const DeviceSpec& spec) {
  if (spec.role == RunnerRole::kLister) return send_devices(backend_called(spec.id.backend).list_devices());

  if (spec.role != RunnerRole::kDevice) {
    const std::unique_ptr<TaskHandler> handler =
        spec.role == RunnerRole::kCompiler ? open_compile_handler(spec) : open_sanitize_handler(spec);
    cap_memory(spec.memory_limit_bytes);
    send_devices({});
    serve(*handler);
  }

  // Memory is capped only once the device is open: PoCL would derive its limits, and so the device's class,
  // from the cap.
  const std::unique_ptr<Device> device = open_device(spec);
  cap_memory(spec.memory_limit_bytes);
  send_devices({{device->identity()}}, device->replayable());
  serve(*device);
}

}  // namespace

int run_runner() {
  prepare_process();
  if (WatchedRun::is_this_process()) WatchedRun::perform();
  try {
    const wire::ToRunner::Setup setup = receive_from_supervisor().message.setup();
    // A runner works in its scratch folder, so that no compiler finds a file that was not sent with the
    // problem.
    if (setup.has_scratch_folder()) std::filesystem::current_path(setup.scratch_folder());
    if (setup.has_confinement()) confine_to(setup.confinement());
    play_role(from_wire(setup));
  } catch (const std::exception& error) {
    wire::FromRunner message;
    message.set_device_fault(error.what());
    send_to_supervisor(message);
  }
  _exit(0);  // drivers may hang in their destructors
}

}  // namespace tunefarm
