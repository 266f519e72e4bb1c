#include <cstdlib>

#include "backends/registry.h"
#include "worker/runner/devices/command/free_card.h"
#include "worker/runner/devices/command/program_subject.h"
#include "worker/runner/devices/tensors/tensor_subject.h"
#include "worker/runner/supervisor_link.h"
#include "worker/runner/task_handler.h"

namespace tunefarm {
namespace {

// Runs users' programs, and stands for the device that they run on.
class CommandDevice final : public Device {
 public:
  CommandDevice(const DeviceSpec& spec, const FoundDevice& host)
      : Device({.id = spec.id.text,
                .descriptor = for_commands(host.descriptor),
                .compile_ahead = CompileAhead::kWithoutDevice,
                .compile_target = host.architecture,
                .lock_name = host.lock_name,
                .mode = host.mode}) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    if (!problem->runs_programs()) throw InputError(identity().descriptor.why_not_for(problem->backend()));
    if (task.fresh_runner()) rest();
    return problem->tensors() ? perform_on_tensors(problem, task, phases)
                              : perform_commands(problem, task, phases);
  }

  void rest() override {
    commands_.reset();
    if (tensors_) tensors_->end_process();
  }

 private:
  wire::Answer perform_commands(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                                PhaseReporter& phases) {
    tensors_.reset();
    if (!commands_ || commands_->problem().hash != problem->hash)
      commands_.emplace(problem, identity().descriptor, identity().mode);
    return command::perform_program_task(*commands_, task, phases);
  }

  wire::Answer perform_on_tensors(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                                  PhaseReporter& phases) {
    commands_.reset();
    if (!tensors_ || tensors_->problem().hash != problem->hash) tensors_.emplace(problem, fork_server_);
    return tensors::perform_tensor_task(*tensors_, identity().descriptor, task, phases);
  }

  std::optional<command::CommandSession> commands_;
  tensors::ForkServer fork_server_;
  std::optional<tensors::TensorSession> tensors_;
};

// Hides the back end's other devices from the programs that this process starts, if it has a way to.
void show_only(const FoundDevice& device) {
  const std::string backend = DeviceId::parse(device.id).backend;
  const std::optional<std::string>& variable = find_backend_traits(backend)->visible_devices_variable;
  const std::optional<std::string> name = backend_called(backend).visible_name_of(device);
  if (variable && name) setenv(variable->c_str(), name->c_str(), 1);
}

}  // namespace

// No driver is loaded here, so that the program has the device to itself.
std::unique_ptr<Device> open_command_device(const DeviceSpec& spec, PhaseReporter& phases) {
  const FoundDevice host = ask_for_host_device();
  if (host.mode == CardMode::kExclusive) {
    // Every variant would otherwise be blamed for a card that another process holds.
    const DeviceHold hold(DeviceUse::kRun, phases);
    command::require_free_card(host);
  }
  setenv("TUNEFARM_DEVICE", host.id.c_str(), 1);
  if (spec.id.name) show_only(host);
  return std::make_unique<CommandDevice>(spec, host);
}

}  // namespace tunefarm
