#pragma once

#include "common/hardware/identity.h"

namespace tunefarm::hardware {

// Vendor, type and generation by the built-in rules alone.
Descriptor identify_built_in(const DeviceReport& report, const DeviceDetails& details);

// All that names the device, as a plain_name(). PoCL's x86 target is left out: it is only the newest that its
// compiler knows.
std::string all_names(const DeviceReport& report, const DeviceDetails& details);

}  // namespace tunefarm::hardware
