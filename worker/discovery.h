#pragma once

#include "worker/device.h"

namespace tunefarm {

// As a runner reports them: no driver is loaded into the caller.
Inventory take_inventory(const std::string& backend);

// One of a real back end. Throws as choose_devices() does.
FoundDevice find_device(const std::string& name);

// Where the user names no device.
std::string backend_for(const Problem& problem);

struct ChosenDevice {
  DeviceSpec spec;  // with an id that means the same to any process of this machine
  Descriptor descriptor;
  std::shared_ptr<const Recording> recording;  // of a replay device
  std::string compiler;                        // as in a FoundDevice
};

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
