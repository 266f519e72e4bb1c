#pragma once

#include "backends/opencl/opencl.h"
// These must come after opencl.h, which sets the OpenCL version.
#include <tunefarm/runtime.hpp>
#include <tunefarm/runtime_cuda.hpp>

namespace tunefarm::runtime {

// Rejects an application's call by throwing Error with TUNEFARM_BAD_ARGUMENT.
[[noreturn]] inline void refuse(const std::string& cause) { throw Error(TUNEFARM_BAD_ARGUMENT, cause); }

}  // namespace tunefarm::runtime
