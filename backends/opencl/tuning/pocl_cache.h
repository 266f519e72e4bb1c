#pragma once

#include <filesystem>

namespace tunefarm {

// PoCL's binaries lack the code that it makes for each group size, so its own cache serves as ours. This
// makes the folder, and removes the programs that were used least lately, past the limits of binary_files.h.
void trim_pocl_cache(const std::filesystem::path& folder);

}  // namespace tunefarm
