#pragma once

#include "problem/t1/file.h"

namespace tunefarm::t1 {

// Translates the name, sizes, parameters, defaults and conditions. Throws InputError.
std::vector<Field> space_fields(File& file);

}  // namespace tunefarm::t1
