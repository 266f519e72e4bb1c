#include "worker/device_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "common/hash.h"

namespace tunefarm {
namespace {

// Locks the named folder with flock, and creates it if needed. The lock is a folder because any user can open
// and lock another user's folder in /tmp.
File lock_folder(const std::string& name, int operation) {
  const char* parent = std::getenv("TUNEFARM_LOCK_DIR");
  const std::filesystem::path path =
      std::filesystem::path(parent != nullptr ? parent : "/tmp") / ("tunefarm-lock-" + name);
  const bool is_new = mkdir(path.c_str(), 0755) == 0;
  File folder(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (is_new) fchmod(folder.fd(), 0755);
  folder.lock(operation);
  return folder;
}

// Takes a fair readers-writer lock. flock alone would let readers starve a writer, so all pass through one
// gate, which a waiting writer keeps shut.
File lock_in_turn(const std::string& name, int operation) {
  const File gate = lock_folder(name + "-gate", LOCK_EX);
  return lock_folder(name, operation);
}

}  // namespace

DeviceLock::Hold DeviceLock::acquire(Use use) const {
  Hold hold;
  if (identity_.empty() || use != Use::kTime) {
    hold.push_back(lock_in_turn("host", use == Use::kTime ? LOCK_EX : LOCK_SH));
  }
  if (!identity_.empty() && use != Use::kCompile) hold.push_back(lock_in_turn(hash_of(identity_), LOCK_EX));
  return hold;
}

}  // namespace tunefarm
