#pragma once

#include <array>

#include "worker/device.h"

namespace tunefarm {

inline constexpr std::array kRealBackends{"opencl", cuda::kBackend};

// As a runner reports them: no driver is loaded into the caller.
Inventory take_inventory(const std::string& backend);

// Where the user names no device.
inline std::string backend_for(const Problem& problem) {
  if (problem.graph) return "sim:tpu-v4";
  return problem.backend.empty() ? "opencl" : problem.backend;
}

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

}  // namespace tunefarm
