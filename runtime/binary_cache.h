#pragma once

#include <filesystem>
#include <optional>

#include "backends/opencl/opencl.h"

namespace tunefarm::runtime {

// Returns the folder in which compiled binaries are cached, or nothing if caching is off.
std::optional<std::filesystem::path> cache_folder();

// Works like opencl::build_program(), but loads the binary from the disk cache if an intact one is there, and
// stores it there otherwise. A disk error only costs the time of a build.
opencl::Owned<cl_program> build_through_cache(cl_context context, cl_device_id device, const Plan& plan);

}  // namespace tunefarm::runtime
