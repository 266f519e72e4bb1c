#pragma once

#include <span>
#include <vector>

#include "runtime/chooser.h"

namespace tunefarm::runtime {

// The value of one kernel argument in one launch.
struct Setting {
  cl_mem buffer = nullptr;  // with OpenCL
  uint64_t address = 0;     // with CUDA
  WideNumber scalar = 0;
  bool is_given = false;  // by the application
};

// Validates a buffer that the application passed, and returns its Setting. Each back end supplies one.
using TakeBuffer = std::function<Setting(const tunefarm_argument&, const BoundArgument&)>;

// Returns whether the argument is a scratch buffer that the library allocates, rather than the application.
bool is_own_scratch(const Argument& spec);

// Throws Error if an application's buffer of `bytes` bytes is too small for the argument.
void check_room(size_t bytes, const BoundArgument& bound, const Sizes& sizes);

// Matches the application's arguments to the plan's by name, and returns one Setting for each of the plan's.
// The library's scratch buffers are left null for the caller to fill in. Throws Error for an argument that is
// unknown, repeated, missing or invalid.
std::vector<Setting> settings_from(std::span<const tunefarm_argument> given, const Problem& problem,
                                   const Decision& decision, const TakeBuffer& take_buffer);

}  // namespace tunefarm::runtime
