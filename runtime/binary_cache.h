#pragma once

#include <filesystem>

#include "backends/opencl/opencl.h"

namespace tunefarm::runtime {

// Where binaries are kept; empty for nowhere.
std::filesystem::path cache_folder();

// As opencl::build_program(), but from a binary on disk where there is a whole one, and leaving one there
// otherwise. Trouble with the disk only costs the time of a build.
opencl::Owned<cl_program> build_through_cache(cl_context context, cl_device_id device, const Plan& plan);

}  // namespace tunefarm::runtime
