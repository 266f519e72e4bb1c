#pragma once

#include <filesystem>
#include <memory>

#include "db/snapshot_server.h"

namespace tunefarm {

// A private store whose server is not running. It is changed in memory and then written anew, which needs
// hardly any room on its disk. No server starts on the folder while this object lives.
class OfflineStore {
 public:
  enum class Damage : uint8_t { kRefuse, kLeaveOut };

  // Null where a server is running, unless `stops_server`; a coordinator then waits until we have done.
  // Throws StoreUnusable.
  static std::unique_ptr<OfflineStore> open(const std::filesystem::path& data_dir, Damage damage,
                                            bool stops_server = false);
  OfflineStore(File server_lock, store_files::Inspection files);

  [[nodiscard]] const store_files::Inspection& files() const { return files_; }
  [[nodiscard]] const RedisAddress& address() const { return snapshot_.address(); }
  // Makes what the snapshot now holds the store. It is the last thing to do with this object. Old files that
  // are damaged or in doubt are always kept; it returns their folder, or no path.
  std::filesystem::path save(bool keeps_old_files = false);

 private:
  File server_lock_;
  store_files::Inspection files_;
  SnapshotServer snapshot_;
};

// The bytes that the files of a private store take.
uint64_t bytes_on_disk(const std::filesystem::path& data_dir);

}  // namespace tunefarm
