#pragma once

#include <optional>
#include <string>

#include "common/descriptor.h"

namespace tunefarm::hardware {

struct HostProcessor {
  std::string vendor;  // "GenuineIntel"
  DeviceReport::Cpuid cpuid;
};

// Returns what CPUID reports on this machine, or nullopt if it is not x86-64.
std::optional<HostProcessor> host_processor();

// Describes this machine's CPU directly, without a driver. The compute units are the CPUs that the process
// may run on. All other limits are assumed.
Descriptor describe_host();

}  // namespace tunefarm::hardware
