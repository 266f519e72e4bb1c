#pragma once

#include "problem/problem.h"
#include "worker/device.h"

namespace tunefarm {

// Returns a back end's devices as a runner reports them, so that no driver is loaded into the caller.
Inventory take_inventory(const std::string& backend);

// Returns the device on which a command device runs its programs. Throws as choose_devices() does.
FoundDevice find_host_of_commands(const DeviceId& command_device);

// Returns the id of the device on which to tune the problem where the user names none.
std::string backend_for(const Problem& problem);

struct ChosenDevice {
  DeviceSpec spec;  // with an id that means the same to any process of this machine
  Descriptor descriptor;
  std::shared_ptr<const RecordingSet> recordings;  // of a replay device
  std::optional<DeviceSpec> compiler;              // of the runners that can compile ahead for it
  // Why it runs only programs, where it would build kernels too if something were installed.
  std::optional<std::string> trouble_with_kernels;

  // Throws std::runtime_error if there is such trouble.
  void require_kernels() const;
};

// Returns the device, or its command device if it runs only programs.
ChosenDevice chosen(const FoundDevice& device);
// Returns the simulated device that `name`, a built-in name or a file, describes. Throws InputError if there
// is none.
ChosenDevice chosen_simulated(const std::string& name);

// Returns the devices that --device flags name, without duplicates. A back end alone means its first GPU, or
// else its first device. For `model`, see models_for(). Throws InputError for a name that fits no device, and
// std::runtime_error if the machine has none.
std::vector<ChosenDevice> choose_devices(const std::vector<std::string>& names,
                                         const std::optional<std::string>& model = std::nullopt);

// Returns the command device that runs users' programs on a real device. Any other device is returned
// unchanged.
ChosenDevice for_commands(const ChosenDevice& device);
// Returns the devices in the form that the problem needs, without duplicates: command devices for a user's
// program, and otherwise the same ones. For a kernel, it throws as require_kernels() does.
std::vector<ChosenDevice> suited_to(const Problem& problem, const std::vector<ChosenDevice>& devices);
void add_once(std::vector<ChosenDevice>& devices, const ChosenDevice& device);

}  // namespace tunefarm
