#pragma once

#include <string>
#include <string_view>

#include "common/element.h"
#include "common/error.h"

namespace tunefarm {

inline bool is_npy(std::string_view contents) { return contents.starts_with("\x93NUMPY"); }

// Returns the elements of a NumPy .npy file, converted to `type`. Throws InputError, at `named_at`, unless
// the file holds exactly `count` numbers that the type can hold.
std::string read_npy(std::string_view contents, const std::string& path, ElementType type, size_t count,
                     const Place& named_at);

// Returns a .npy file of these elements. Throws InputError unless the bytes are whole elements.
std::string npy_of(std::string_view elements, ElementType type);

}  // namespace tunefarm
