#include <cstdlib>

#include "worker/runner/devices/command/program_subject.h"
#include "worker/runner/supervisor_link.h"
#include "worker/runner/task_handler.h"

namespace tunefarm {
namespace {

// Runs users' programs, and stands for the device that they run on.
class CommandDevice final : public Device {
 public:
  CommandDevice(const DeviceSpec& spec, const FoundDevice& host)
      : Device(
            {.id = spec.id.text, .descriptor = for_commands(host.descriptor), .lock_name = host.lock_name}) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    if (!problem->commands()) throw InputError(identity().descriptor.why_not_for(problem->backend()));
    if (!session_ || session_->problem().hash != problem->hash)
      session_.emplace(problem, identity().descriptor);
    return command::perform_program_task(*session_, task, phases);
  }

  void rest() override { session_.reset(); }

 private:
  std::optional<command::CommandSession> session_;
};

}  // namespace

// No driver is loaded here, so that the program has the device to itself.
std::unique_ptr<Device> open_command_device(const DeviceSpec& spec) {
  const FoundDevice host = ask_for_host_device();
  setenv("TUNEFARM_DEVICE", host.id.c_str(), 1);
  const BackendTraits* traits = find_backend_traits(host.descriptor.backend);
  if (host.uuid && traits != nullptr && traits->visible_devices_variable)
    setenv(traits->visible_devices_variable->c_str(), host.uuid->c_str(), 1);
  return std::make_unique<CommandDevice>(spec, host);
}

}  // namespace tunefarm
