#include "common/scratch.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/ownership.h"

namespace tunefarm {

// Only folders with this prefix are removed, as the user may keep a scratch folder of their own there.
constexpr const char* kPrefix = "tunefarm-";

ScratchFolder::ScratchFolder(const std::filesystem::path& data_dir) {
  namespace fs = std::filesystem;
  const fs::path parent = cache_folder_for(data_dir) / "scratch";
  fs::create_directories(parent);

  // Remove abandoned folders, which are those that no process has locked.
  const File sweeping(parent, O_RDONLY);
  sweeping.lock(LOCK_EX);
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    const std::string name = entry.path().filename();
    const File other(open(entry.path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    std::error_code ignored;
    if (name.starts_with(kPrefix) && other.fd() >= 0 && other.lock(LOCK_EX | LOCK_NB)) {
      fs::remove_all(entry.path(), ignored);
    }
  }

  path_ = parent / (kPrefix + random_token());
  fs::create_directory(path_);
  fs::permissions(path_, fs::perms::owner_all);
  in_use_ = File(path_, O_RDONLY);
  in_use_.lock(LOCK_EX);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace tunefarm
