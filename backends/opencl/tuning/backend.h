#pragma once

#include <memory>

#include "backends/backend.h"

namespace tunefarm::opencl {

std::unique_ptr<Backend> make_backend();

}  // namespace tunefarm::opencl
