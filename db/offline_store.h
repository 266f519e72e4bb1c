#pragma once

#include <filesystem>
#include <memory>

#include "db/snapshot_server.h"

namespace tunefarm {

// A private store whose server is not running. It is changed in memory and then rewritten, which needs almost
// no free space on its disk. No server can start on the folder while this object lives.
class OfflineStore {
 public:
  // What open() does about damaged files: throw StoreDamaged, or load only their intact parts.
  enum class Damage : uint8_t { kRefuse, kLeaveOut };

  // Locks and loads the store. If its server is running, returns null, or with `stops_server` shuts that
  // server down; a coordinator then waits until this object is gone. Throws StoreUnusable.
  static std::unique_ptr<OfflineStore> open(const std::filesystem::path& data_dir, Damage damage,
                                            bool stops_server = false);
  OfflineStore(File server_lock, store_files::Inspection files);

  [[nodiscard]] const store_files::Inspection& files() const { return files_; }
  [[nodiscard]] const RedisAddress& address() const { return snapshot_.address(); }
  // Replaces the store's files with what the snapshot now holds. It must be the last call on this object. The
  // old files are kept on request, and always if they are damaged or in doubt. Returns the folder in which
  // they are kept, if they are.
  std::optional<std::filesystem::path> save(bool keeps_old_files = false);

 private:
  File server_lock_;
  store_files::Inspection files_;
  SnapshotServer snapshot_;
};

// Returns the total size of a private store's files.
uint64_t bytes_on_disk(const std::filesystem::path& data_dir);

}  // namespace tunefarm
