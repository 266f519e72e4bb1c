#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/device.h"

namespace tunefarm {

// This machine's devices, as a runner reports them: no driver is loaded into the caller.
struct Inventory {
  std::vector<FoundDevice> devices;
  std::string why_none;

  static Inventory take();
};

struct ChosenDevice {
  DeviceSpec spec;  // with an id that means the same to any process of this machine
  Descriptor descriptor;
  std::shared_ptr<const Recording> recording;  // of a replay device
};

// The devices of --device flags, each once; with none, plain "opencl": the first GPU, else the first device.
// For `model`, see models_for(). Throws InputError for a name that fits no device, and std::runtime_error
// where the machine has none.
std::vector<ChosenDevice> choose_devices(std::vector<std::string> names, const std::string& model = "");

}  // namespace tunefarm
