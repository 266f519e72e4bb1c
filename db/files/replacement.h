#pragma once

#include <filesystem>
#include <optional>

#include "db/redis_address.h"

// Replaces the files of a private store so that a crash at any moment leaves either the old store or the new
// one. The new files are first written completely to a replacement folder. While that folder exists it is the
// store, and the next command that writes moves it into place. Callers that change the folder must hold the
// server's lock.
namespace tunefarm::store_files {

inline constexpr const char* kReplacement = "replacement";

// Replaces the folder's store with the current contents of the server at `source`, without its history of
// commands. If the disk has no room for both the old files and the new, the new ones are staged on another
// disk. Throws StoreError and std::system_error.
void replace_store(const std::filesystem::path& folder, const RedisAddress& source);

// Returns the replacement folder if one is waiting to be moved into place.
std::optional<std::filesystem::path> pending_replacement(const std::filesystem::path& folder);
// Moves any pending replacement into place, and removes unfinished temporary files. The caller must have
// found the store intact, or have reported its damage.
void finish_replacement(const std::filesystem::path& folder);
// Returns a message that tells the user where the store is and what to do. The pending replacement must be on
// another disk.
std::string describe_waiting_store(const std::filesystem::path& folder);

// Makes a hard link, or a copy if the file system cannot link.
void link_or_copy(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tunefarm::store_files
