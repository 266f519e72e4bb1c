#pragma once

#include "backends/opencl/opencl.h"
// After it, for it sets the version of OpenCL.
#include <tunefarm/runtime.hpp>
#include <tunefarm/runtime_cuda.hpp>

namespace tunefarm::runtime {

[[noreturn]] inline void refuse(const std::string& cause) { throw Error(TUNEFARM_BAD_ARGUMENT, cause); }

}  // namespace tunefarm::runtime
