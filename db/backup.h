#pragma once

#include <filesystem>

#include "db/redis_address.h"

// The whole store into a file, and back. A stop signal ends either with nothing changed.
namespace tunefarm {

struct BackupContents {
  size_t problems = 0;
  size_t campaigns = 0;
  size_t profiles = 0;
  size_t log_entries = 0;
  bool has_keys = false;  // the coordinators' secret key or the key list
};

// Of the store as it was at one moment. It only reads the store.
BackupContents write_backup(const RedisAddress& store, const std::filesystem::path& path, bool with_keys);

// Reads all of it. Throws InputError.
BackupContents check_backup(const std::filesystem::path& path);

struct RestoreOptions {
  bool replaces_data = false;
  bool replaces_keys = false;  // otherwise they are taken only by a store that has none
};
// All at once or not at all. Returns whether the file's keys were taken. Throws std::runtime_error where the
// store has an active coordinator, or data that it is not to replace.
bool restore_backup(const RedisAddress& store, const std::filesystem::path& path,
                    const RestoreOptions& options);

}  // namespace tunefarm
