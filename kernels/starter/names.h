#pragma once

#include <cstddef>
#include <string>

// What the customary names of kernels, arguments and macros suggest. The guesses turn to these where the code
// itself does not tell.
namespace tunefarm::starter {

bool suggests_reference(const std::string& kernel);
bool suggests_integer_type(const std::string& type);

bool suggests_switch(const std::string& name);
bool suggests_work_group(const std::string& macro);
bool suggests_tile(const std::string& macro);
// Returns whether it names a way to do the work, such as a tile or a vector's width, and not the work itself.
bool suggests_tuning(const std::string& macro);
// Returns the axis that the last word of a macro's name stands for, such as 1 for BLOCK_Y, or else 0.
size_t axis_suggested_by(const std::string& macro);

bool suggests_offset(const std::string& name);
// Returns whether it names the distance between rows or elements.
bool suggests_stride(const std::string& name);
// Returns whether it names a size that is small by nature, such as a radius.
bool suggests_small_size(const std::string& name);
bool suggests_large_size(const std::string& name);
bool suggests_extent_along(const std::string& name, size_t axis);

}  // namespace tunefarm::starter
