#pragma once

#include <memory>

#include "backends/sanitizing.h"

namespace tunefarm::cuda {

// Returns the sanitizer that runs a variant under NVIDIA's memcheck and racecheck.
std::unique_ptr<DeviceSanitizer> make_compute_sanitizer();

}  // namespace tunefarm::cuda
