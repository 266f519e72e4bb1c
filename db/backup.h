#pragma once

#include <filesystem>

#include "db/redis_address.h"

// Backs up the whole store to a file, and restores it. A stop signal aborts either with nothing changed.
namespace tunefarm {

// Counts of what a backup holds.
struct BackupContents {
  size_t problems = 0;
  size_t campaigns = 0;
  size_t profiles = 0;
  size_t log_entries = 0;
  bool has_keys = false;  // the coordinators' secret key or the key list
};

// Writes a snapshot of the store to `path`, without changing the store. `with_keys` includes the
// coordinators' secret key and the key list. Throws std::runtime_error if the store is empty, or is pruned or
// restored meanwhile.
BackupContents write_backup(const RedisAddress& store, const std::filesystem::path& path, bool with_keys);

// Reads the whole file and counts its contents. Throws InputError unless it is an intact backup.
BackupContents check_backup(const std::filesystem::path& path);

struct RestoreOptions {
  bool replaces_data = false;
  bool replaces_keys = false;  // if false, only a store without keys takes the file's
};
// Restores a backup atomically, and returns whether the store took the file's keys. Throws std::runtime_error
// if the store has an active coordinator, or has data and `replaces_data` is false.
bool restore_backup(const RedisAddress& store, const std::filesystem::path& path,
                    const RestoreOptions& options);

}  // namespace tunefarm
