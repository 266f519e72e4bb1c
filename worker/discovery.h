#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/device.h"

namespace tunefarm {

// A --device argument.
struct DeviceName {
  std::string backend;
  std::optional<size_t> index;

  // Throws InputError.
  static DeviceName parse(const std::string& text);
};

// This machine's devices, as a runner reports them: no driver is loaded into the caller.
struct Inventory {
  std::vector<FoundDevice> devices;
  std::string why_none;

  static Inventory take();
  // Plain "opencl" is the first GPU, else the first device. Throws InputError for a name that fits none of
  // ours, and std::runtime_error where there are none.
  [[nodiscard]] const FoundDevice& choose(const std::string& name) const;
};

}  // namespace tunefarm
