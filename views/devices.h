#pragma once

#include <string>

#include "app/devices.h"
#include "common/json_value.h"

namespace tunefarm {

// The text is empty if there is no device.
std::string devices_text(const app::DeviceList& list);
Json devices_json(const app::DeviceList& list);
// Returns a line for each back end that lacks devices, with the reason.
std::string unavailable_text(const app::DeviceList& list);

}  // namespace tunefarm
