#include "worker/supervisor/device_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "common/hash.h"

namespace tunefarm {
namespace {

// Locks the named folder with flock, and creates it if needed. The lock is a folder because any user can open
// and lock another user's folder in /tmp.
File lock_folder(const std::string& name, int operation, const std::stop_token& stop) {
  const char* parent = std::getenv(DeviceLock::kFolderVariable);
  const std::filesystem::path path =
      std::filesystem::path(parent != nullptr ? parent : "/tmp") / ("tunefarm-lock-" + name);
  const bool is_new = mkdir(path.c_str(), 0755) == 0;
  File folder(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (is_new) fchmod(folder.fd(), 0755);
  folder.lock(operation, stop);
  return folder;
}

// Takes a fair readers-writer lock. flock alone would let readers starve a writer, so all pass through one
// gate, which a waiting writer keeps shut.
File lock_fairly(const std::string& name, int operation, const std::stop_token& stop) {
  const File gate = lock_folder(name + "-gate", LOCK_EX, stop);
  return lock_folder(name, operation, stop);
}

}  // namespace

DeviceLock::Hold DeviceLock::acquire(Use use, const std::stop_token& stop) const {
  const bool needs_host = !name_ || use != Use::kTime;
  const bool needs_device = name_ && use != Use::kCompile;
  Hold hold{std::make_unique<SuspensionGuard>()};
  if (needs_host) hold.locks.push_back(lock_fairly("host", use == Use::kTime ? LOCK_EX : LOCK_SH, stop));
  if (needs_device) hold.locks.push_back(lock_fairly(hash_of(*name_), LOCK_EX, stop));
  return hold;
}

}  // namespace tunefarm
