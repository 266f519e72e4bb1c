#pragma once

#include <memory>

#include "backends/backend.h"

namespace tunefarm::hip {

// Returns the back end that lists AMD's GPUs for users' programs. It builds no kernels.
std::unique_ptr<Backend> make_backend();

}  // namespace tunefarm::hip
