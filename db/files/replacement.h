#pragma once

#include <filesystem>
#include <optional>

#include "db/redis_address.h"

// Putting new files in the place of a private store's, so that a crash at any moment leaves the old store or
// the new one. The new files are first written whole to a replacement folder. While that exists it is the
// store, and the next command that writes moves it in. Callers that change the folder hold the server's lock.
namespace tunefarm::store_files {

inline constexpr const char* kReplacement = "replacement";

// Writes all that the server at `source` holds, without its history, as the folder's store. Where the
// folder's disk has no room for the old files and the new, these wait on another disk. Throws StoreError and
// std::system_error.
void replace_store(const std::filesystem::path& folder, const RedisAddress& source);

std::optional<std::filesystem::path> pending_replacement(const std::filesystem::path& folder);
// The store must be known to be sound, or its damage to have been named. It also removes unfinished files.
void finish_replacement(const std::filesystem::path& folder);
// For the user, where the pending replacement lies on another disk.
std::string describe_waiting_store(const std::filesystem::path& folder);

// Gives a file a second name, or copies it where the file system cannot.
void link_or_copy(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tunefarm::store_files
