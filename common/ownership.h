#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/system.h"

// Whose a data folder is. What root makes in another user's folder becomes that user's, so that a command
// under sudo locks nobody out. Failures throw std::system_error.
namespace tunefarm {

// The owner of the path, or of the nearest folder above it that exists, where we are root and that is someone
// else. A folder in which everyone may write makes nothing its owner's.
std::optional<Account> other_owner_of(const std::filesystem::path& path);

// False for a root whose container has taken the rights to change users and owners.
bool can_act_for_others();

// Makes the folder and those above it, for the owner of the nearest one that exists.
void create_folders_for_owner(const std::filesystem::path& path);
// As replace_file(), for the owner of the file's folder.
void replace_file_for_owner(const std::filesystem::path& path, const std::string& contents);
// Gives the path, and all below it, to the owner of the folder that holds it. It follows no link.
void give_to_owner(const std::filesystem::path& path);

// Where a data folder's caches and scratch files go: into that folder, unless root works in another user's.
// Drivers write there as root, and root must not run code from a cache that a user can change.
std::filesystem::path cache_folder_for(const std::filesystem::path& data_dir);

// Tells a folder from its copies. It stays the same through a rename, a restart and another mount.
struct FolderId {
  uint64_t inode = 0;
  int64_t born_ns = 0;  // 0 where the file system does not tell

  static FolderId of(const std::filesystem::path& folder);
  // Text that is not from text() gives an id that fits no folder.
  static FolderId parse(const std::string& text);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_same(const FolderId& other) const;
};

}  // namespace tunefarm
