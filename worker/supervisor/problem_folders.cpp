#include "worker/supervisor/problem_folders.h"

#include <chrono>

#include "common/hash.h"

namespace tunefarm {

std::filesystem::path folder_for_problem(const std::filesystem::path& parent,
                                         const std::string& problem_hash) {
  constexpr std::chrono::hours kLongestUnused(24);
  std::filesystem::path folder = parent / hash_of(problem_hash);
  std::filesystem::create_directories(folder);
  const auto now = std::filesystem::file_time_type::clock::now();
  std::filesystem::last_write_time(folder, now);

  std::error_code gone;
  for (const auto& other : std::filesystem::directory_iterator(parent, gone)) {
    if (other.last_write_time(gone) < now - kLongestUnused && !gone) std::filesystem::remove_all(other, gone);
  }
  return folder;
}

}  // namespace tunefarm
