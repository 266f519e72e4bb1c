#include "worker/supervisor/device_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "common/hash.h"

namespace tunefarm {
namespace {

File lock_folder(const std::filesystem::path& path, int operation, const std::stop_token& stop) {
  File folder = open_lock(path);
  folder.lock(operation, stop);
  return folder;
}

// Takes a fair readers-writer lock. flock alone would let readers starve a writer, so all pass through one
// gate, which a waiting writer keeps shut.
File lock_fairly(const std::filesystem::path& parent, const std::string& name, int operation,
                 const std::stop_token& stop) {
  const std::string path = parent / ("tunefarm-lock-" + name);
  const File gate = lock_folder(path + "-gate", LOCK_EX, stop);
  return lock_folder(path, operation, stop);
}

}  // namespace

std::filesystem::path folder_of_machine_locks() {
  const char* chosen = std::getenv(DeviceLock::kFolderVariable);
  return chosen != nullptr ? chosen : "/tmp";
}

// The lock is a folder because any user can open and lock another user's folder in /tmp.
File open_lock(const std::filesystem::path& path) {
  const bool is_new = mkdir(path.c_str(), 0755) == 0;
  File folder(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (is_new) fchmod(folder.fd(), 0755);
  return folder;
}

DeviceLock::Hold DeviceLock::acquire(Use use, const std::stop_token& stop) const {
  const bool needs_host = !name_ || use != Use::kTime;
  const bool is_timing = use == Use::kTime || use == Use::kTimeWithHost;
  const bool needs_device = name_ && use != Use::kCompile;
  if (folder_) std::filesystem::create_directories(*folder_);
  const std::filesystem::path parent = folder_.value_or(folder_of_machine_locks());
  Hold hold{std::make_unique<SuspensionGuard>()};
  if (needs_host) hold.locks.push_back(lock_fairly(parent, "host", is_timing ? LOCK_EX : LOCK_SH, stop));
  if (needs_device) hold.locks.push_back(lock_fairly(parent, hash_of(*name_), LOCK_EX, stop));
  return hold;
}

}  // namespace tunefarm
