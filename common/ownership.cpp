#include "common/ownership.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>

namespace tunefarm {
namespace {

// Gives `owner` what root owns at and below `name`. It works through file descriptors, so that the folder's
// owner cannot redirect it with a symbolic link.
void change_owner_below(const File& parent, const std::string& name, const Account& owner) {
  const File entry(openat(parent.fd(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (entry.fd() < 0 || fstat(entry.fd(), &status) != 0) return;
  const bool is_folder = S_ISDIR(status.st_mode);
  // A file with a second hard link is left alone, as it may also lie outside the folder.
  if (status.st_uid == 0 && (is_folder || status.st_nlink == 1) &&
      fchownat(entry.fd(), "", owner.user, owner.group, AT_EMPTY_PATH) != 0) {
    throw_errno("cannot give " + name + " to the owner of its folder");
  }
  if (!is_folder) return;
  for (const auto& child : std::filesystem::directory_iterator(fmt::format("/proc/self/fd/{}", entry.fd())))
    change_owner_below(entry, child.path().filename(), owner);
}

// A folder's id as text has 0 for a creation time that is unknown, and so do some file systems.
std::optional<int64_t> known_birth(int64_t born_ns) {
  return born_ns != 0 ? std::optional(born_ns) : std::nullopt;
}

}  // namespace

std::optional<Account> other_owner_of(const std::filesystem::path& path) {
  if (geteuid() != 0) return std::nullopt;
  struct stat status {};
  std::filesystem::path existing = std::filesystem::absolute(path);
  while (stat(existing.c_str(), &status) != 0 && existing.has_relative_path())
    existing = existing.parent_path();
  if (status.st_uid == 0 || (status.st_mode & S_IWOTH) != 0) return std::nullopt;
  return Account{status.st_uid, status.st_gid};
}

bool can_act_for_others() {
  return geteuid() == 0 && std::ranges::all_of(std::array{CAP_CHOWN, CAP_SETUID, CAP_SETGID},
                                               [](int right) { return prctl(PR_CAPBSET_READ, right) == 1; });
}

void create_folders_for_owner(const std::filesystem::path& path) {
  const std::filesystem::path folder = std::filesystem::absolute(path);
  if (std::filesystem::exists(folder)) return;
  create_folders_for_owner(folder.parent_path());
  if (std::filesystem::create_directory(folder)) give_to_owner(folder);
}

void replace_file_for_owner(const std::filesystem::path& path, const std::string& contents) {
  replace_file(path, contents, other_owner_of(std::filesystem::absolute(path).parent_path()));
}

void give_to_owner(const std::filesystem::path& path) {
  if (geteuid() != 0) return;
  const File parent(std::filesystem::absolute(path).parent_path(), O_PATH | O_DIRECTORY);
  if (const std::optional<Account> owner = other_owner_of(fmt::format("/proc/self/fd/{}", parent.fd())))
    change_owner_below(parent, path.filename(), *owner);
}

std::filesystem::path cache_folder_for(const std::filesystem::path& data_dir) {
  if (!other_owner_of(data_dir)) return std::filesystem::absolute(data_dir);
  // HOME may be the user's, as under `sudo -E`.
  const passwd* root = getpwuid(0);
  return std::filesystem::path(root != nullptr ? root->pw_dir : "/root") / ".cache" / "tunefarm";
}

FolderId FolderId::of(const std::filesystem::path& folder) {
  constexpr int64_t kNanoseconds = 1'000'000'000;
  struct statx status {};
  if (statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0)
    throw_errno("cannot examine " + folder.string());
  if ((status.stx_mask & STATX_BTIME) == 0) return {status.stx_ino, std::nullopt};
  return {status.stx_ino, known_birth(status.stx_btime.tv_sec * kNanoseconds + status.stx_btime.tv_nsec)};
}

FolderId FolderId::parse(const std::string& text) {
  uint64_t number = 0;
  int64_t birth = 0;
  std::istringstream(text) >> number >> birth;
  return {number, known_birth(birth)};
}

std::string FolderId::text() const { return fmt::format("{} {}", inode, born_ns.value_or(0)); }

bool FolderId::is_same(const FolderId& other) const {
  return inode == other.inode && (!born_ns || !other.born_ns || *born_ns == *other.born_ns);
}

}  // namespace tunefarm
