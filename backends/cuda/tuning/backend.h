#pragma once

#include <memory>

#include "backends/backend.h"

namespace tunefarm::cuda {

std::unique_ptr<Backend> make_backend();

}  // namespace tunefarm::cuda
