#include "backends/opencl/tuning/pocl_cache.h"

#include <algorithm>
#include <vector>

#include "backends/binary_files.h"

namespace tunefarm {

// PoCL keeps each program in a folder XX/HASH, and touches a file in it at each use.
void trim_pocl_cache(const std::filesystem::path& folder) try {
  namespace fs = std::filesystem;
  fs::create_directories(folder);
  fs::permissions(folder, fs::perms::owner_all);

  struct Program {
    fs::file_time_type used_at;
    uintmax_t bytes;
    fs::path path;
    bool is_damaged = false;  // it has an empty bitcode file, as after a power cut
  };

  const fs::file_time_type abandoned_before = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::vector<Program> programs;
  for (const fs::directory_entry& prefix_folder : fs::directory_iterator(folder)) {
    if (!prefix_folder.is_directory()) {
      if (prefix_folder.last_write_time() < abandoned_before) fs::remove(prefix_folder);
      continue;
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(prefix_folder)) {
      if (!entry.is_directory()) continue;
      Program& program = programs.emplace_back(Program{entry.last_write_time(), 0, entry.path()});
      for (const fs::directory_entry& file : fs::recursive_directory_iterator(entry)) {
        if (!file.is_regular_file()) continue;
        program.used_at = std::max(program.used_at, file.last_write_time());
        program.bytes += file.file_size();
        program.is_damaged =
            program.is_damaged || (file.file_size() == 0 && file.path().extension() == ".bc");
      }
    }
  }

  std::ranges::sort(programs, std::greater(), &Program::used_at);
  uintmax_t bytes = 0;
  for (size_t newer = 0; newer < programs.size(); ++newer) {
    bytes += programs[newer].bytes;
    if (newer >= kMaxCachedBinaries || bytes > kMaxCachedBytes || programs[newer].is_damaged)
      fs::remove_all(programs[newer].path);
  }
} catch (const std::filesystem::filesystem_error&) {
  return;  // another supervisor is trimming too
}

}  // namespace tunefarm
