#pragma once

#include "backends/backend.h"

namespace tunefarm::app {

// Returns a device to compile for, from the value of --arch. Throws InputError for an unknown name.
FoundDevice architecture_named(const std::string& name);

}  // namespace tunefarm::app
