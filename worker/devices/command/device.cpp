#include <cstdlib>

#include "common/hardware/host.h"
#include "worker/devices/command/program_subject.h"
#include "worker/discovery.h"

namespace tunefarm {
namespace {

// Runs users' programs, and stands for the device that they run on.
class CommandDevice final : public Device {
 public:
  CommandDevice(const DeviceSpec& spec, const FoundDevice& host)
      : Device({spec.id.text, for_commands(host.descriptor)}),
        lock_(host.lock_name),
        reference_folder_(spec.reference_folder) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    if (!problem->commands) throw InputError(identity().descriptor.why_not_for(problem->backend));
    if (!session_ || session_->problem().hash != problem->hash)
      session_.emplace(problem, identity().descriptor, lock_, reference_folder_);
    return command::perform_program_task(*session_, task, phases);
  }

  void rest() override { session_.reset(); }

 private:
  DeviceLock lock_;
  std::filesystem::path reference_folder_;
  std::optional<command::CommandSession> session_;
};

}  // namespace

Descriptor for_commands(Descriptor device) {
  if (device.type == "cpu") device = hardware::describe_host();
  device.backend = kCommandBackend;
  return device;
}

// No driver is loaded here, so that the program has the device to itself.
std::unique_ptr<Device> open_command_device(const DeviceSpec& spec) {
  const std::string& name = spec.id.name;
  const FoundDevice host =
      name.empty() ? FoundDevice{"cpu", hardware::describe_host()} : find_device(DeviceId::parse(name));
  setenv("TUNEFARM_DEVICE", host.id.c_str(), 1);
  const BackendTraits* traits = find_backend_traits(host.descriptor.backend);
  if (host.uuid && traits != nullptr && traits->visible_devices_variable)
    setenv(traits->visible_devices_variable->c_str(), host.uuid->c_str(), 1);
  return std::make_unique<CommandDevice>(spec, host);
}

}  // namespace tunefarm
