#pragma once

#include <optional>
#include <string>

#include "common/descriptor.h"

namespace tunefarm::hardware {

struct HostProcessor {
  std::string vendor;  // "GenuineIntel"
  DeviceReport::Processor cpuid;
};

// Nothing on a machine that is not x86.
std::optional<HostProcessor> host_processor();

}  // namespace tunefarm::hardware
