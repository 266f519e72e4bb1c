#pragma once

#include "backends/backend.h"
#include "backends/cuda/devices.h"

namespace tunefarm::cuda {

// Returns how this process would share the GPU with others. It makes no context.
CardMode mode_of(const Gpu& gpu);

// Returns the GPU's primary context, which lasts as long as the process. Throws std::runtime_error, with
// advice, where the card's compute mode refuses it.
Context retain_context(const Gpu& gpu);

}  // namespace tunefarm::cuda
