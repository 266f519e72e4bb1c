#pragma once

#include <optional>
#include <string>

#include "common/descriptor.h"

namespace tunefarm::cuda {

inline constexpr const char* kBackend = "cuda";

// The GPU architecture and the driver that a cubin is compiled for.
struct Target {
  int capability = 0;  // 86 is 8.6
  std::optional<int> release =
      std::nullopt;  // the major version of CUDA that the driver knows, if there is a driver
};

// Parses a compute capability: "sm_90", "sm_90a", "90" and "9.0" all give 90, and "sm_100f" gives 100.
std::optional<int> parse_capability(std::string_view text);

// Returns whether it is that of a Tegra, whose cubins run nowhere else, and which runs no others.
bool is_tegra(int capability);

// Describes the largest GPU of an architecture, as far as that is known without a device. Throws InputError
// for an unknown architecture.
Descriptor describe_architecture(int capability);

}  // namespace tunefarm::cuda
