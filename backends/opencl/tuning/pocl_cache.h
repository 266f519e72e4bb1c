#pragma once

#include <filesystem>

namespace tunefarm {

// Creates PoCL's cache folder, and removes damaged programs and the least recently used ones past the limits
// of binary_files.h. PoCL's own cache serves as ours, because its binaries lack the code that it generates
// for each work-group size.
void trim_pocl_cache(const std::filesystem::path& folder);

}  // namespace tunefarm
