#pragma once

#include "common/hardware/identity.h"

namespace tunefarm::hardware {

// Returns a device's vendor, type and generation by the built-in rules alone. What they cannot tell is
// "unknown".
Descriptor identify_built_in(const DeviceReport& report, const DeviceDetails& details);

// Returns all the text that names the device, as one plain_name(). PoCL's x86 target is left out, because it
// is only the newest CPU that PoCL's compiler knows.
std::string all_names(const DeviceReport& report, const DeviceDetails& details);

}  // namespace tunefarm::hardware
