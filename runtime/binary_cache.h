#pragma once

#include "common/launch/opencl.h"

namespace tunefarm::runtime {

// As opencl::build_program(), but from a binary on disk where there is a whole one, and leaving one there
// otherwise. Trouble with the disk only costs the time of a build.
opencl::Owned<cl_program> build_through_cache(cl_context context, cl_device_id device, const Plan& plan);

}  // namespace tunefarm::runtime
