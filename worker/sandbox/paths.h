#pragma once

#include <algorithm>
#include <filesystem>

namespace tunefarm {

// Returns the absolute path without links, as far as it exists and may be searched.
inline std::filesystem::path real_path_of(const std::filesystem::path& path) {
  std::error_code denied;
  std::filesystem::path real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, denied), denied);
  return denied ? path : real;
}

// Returns whether a path is the folder, or lies beneath it. Both must be real paths.
inline bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace tunefarm
