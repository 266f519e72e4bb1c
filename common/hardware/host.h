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

// This machine's processor as a program sees it, with no driver between. Of its limits, only the number of
// compute units is its own.
Descriptor describe_host();

}  // namespace tunefarm::hardware
