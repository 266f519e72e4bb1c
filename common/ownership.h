#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/system.h"

// Helpers for the ownership of a data folder. What root creates in another user's folder is given to that
// user, so that a command under sudo locks nobody out. Failures throw std::system_error.
namespace tunefarm {

// Returns the owner of the path, or of its nearest existing ancestor, if we are root and the owner is not.
// Returns nothing for a world-writable folder, whose contents need not belong to its owner.
std::optional<Account> other_owner_of(const std::filesystem::path& path);

// Returns whether we are root with the capabilities to change users and owners, which a container may drop.
bool can_act_for_others();

// Creates the folder and its missing ancestors, and gives them to the owner of the nearest existing one.
void create_folders_for_owner(const std::filesystem::path& path);
// Works like replace_file(), and gives the file to the owner of its folder.
void replace_file_for_owner(const std::filesystem::path& path, const std::string& contents);
// Gives the path, and all below it, to the owner of the folder that holds it. It follows no link.
void give_to_owner(const std::filesystem::path& path);

// Returns the folder for a data folder's caches and scratch files: the data folder itself, unless root works
// in another user's. Drivers write there as root, and root must not run code from a cache that a user can
// change.
std::filesystem::path cache_folder_for(const std::filesystem::path& data_dir);

// An identity that distinguishes a folder from its copies. It survives a rename, a restart and a remount.
struct FolderId {
  uint64_t inode = 0;
  std::optional<int64_t> born_ns;  // the creation time, if the file system reports it

  static FolderId of(const std::filesystem::path& folder);
  // Parses the result of text(). Any other text gives an id that matches no folder.
  static FolderId parse(const std::string& text);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_same(const FolderId& other) const;
};

}  // namespace tunefarm
