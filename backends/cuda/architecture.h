#pragma once

#include <optional>
#include <string>

#include "common/descriptor.h"

namespace tunefarm::cuda {

inline constexpr const char* kBackend = "cuda";

// What a cubin must suit.
struct Target {
  int capability = 0;  // 86 is 8.6
  int release = 0;     // the major version of CUDA that the driver knows; 0 where there is no driver
};

// 90 for "sm_90", "sm_90a", "90" or "9.0".
std::optional<int> parse_capability(std::string_view text);

// The largest GPU of its architecture, as far as that is known without one. Throws InputError for an unknown
// one.
Descriptor describe_architecture(int capability);

}  // namespace tunefarm::cuda
