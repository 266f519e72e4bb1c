#pragma once

#include "worker/device.h"

namespace tunefarm {

// Returns a back end's devices as a runner reports them, so that no driver is loaded into the caller.
Inventory take_inventory(const std::string& backend);

// Returns a device of a real back end. Throws as choose_devices() does.
FoundDevice find_device(const DeviceId& id);

// Returns the id of the device on which to tune the problem where the user names none.
std::string backend_for(const Problem& problem);

struct ChosenDevice {
  DeviceSpec spec;  // with an id that means the same to any process of this machine
  Descriptor descriptor;
  std::shared_ptr<const Recording> recording;  // of a replay device
  std::optional<DeviceSpec> compiler;          // of the runners that can compile ahead for it
};

ChosenDevice chosen(const FoundDevice& device);
// `name` is a built-in simulated device's, or a file. Throws InputError.
ChosenDevice chosen_simulated(const std::string& name);

// The devices of --device flags, each once. A back end alone is its first GPU, else its first device. For
// `model`, see models_for(). Throws InputError for a name that fits no device, and std::runtime_error where
// the machine has none.
std::vector<ChosenDevice> choose_devices(const std::vector<std::string>& names,
                                         const std::string& model = "");

// What runs users' programs on a real device; any other is left as it is.
ChosenDevice for_commands(const ChosenDevice& device);
// Those that stand for these devices when they work on the problem.
std::vector<ChosenDevice> suited_to(const Problem& problem, const std::vector<ChosenDevice>& devices);
void add_once(std::vector<ChosenDevice>& devices, const ChosenDevice& device);

}  // namespace tunefarm
