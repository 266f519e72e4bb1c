#pragma once

#include <span>
#include <vector>

#include "runtime/chooser.h"

namespace tunefarm::runtime {

struct Setting {
  cl_mem buffer = nullptr;
  uint64_t address = 0;  // in its place, with CUDA
  WideNumber scalar = 0;
  bool is_given = false;
};

using TakeBuffer = std::function<Setting(const tunefarm_argument&, const BoundArgument&)>;

// Whether the library supplies the buffer.
bool is_own_scratch(const Argument& spec);

// Throws Error where an application's buffer of so many bytes is too small for the argument.
void check_room(size_t bytes, const BoundArgument& bound, const Sizes& sizes);

// One for each of the plan's arguments, without the library's scratch buffers. Throws Error for what is
// missing or does not fit.
std::vector<Setting> settings_from(std::span<const tunefarm_argument> given, const Problem& problem,
                                   const Decision& decision, const TakeBuffer& take_buffer);

}  // namespace tunefarm::runtime
