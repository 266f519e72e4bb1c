#pragma once

#include <string>

#include "coordinator/run/setup.h"

namespace tunefarm {

// Returns a key that is equal for those trials of a problem and a device class that one compile serves, at
// whatever sizes.
std::string program_key(const RunSetup& setup, const Config& config);

}  // namespace tunefarm
