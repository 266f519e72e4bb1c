#include "worker/sandbox/readable_paths.h"

#include "backends/driver_needs.h"
#include "worker/sandbox/paths.h"

namespace tunefarm {

namespace fs = std::filesystem;

ReadablePaths::ReadablePaths(Confinement& confinement, const std::vector<fs::path>& secrets)
    : confinement_(confinement) {
  for (const fs::path& secret : secrets) secrets_.push_back(real_path_of(secret));
  secrets_and_home_ = secrets_;
  // A container's user may have the root folder as its home.
  for (const fs::path& home : paths_in_variable("HOME")) {
    if (home != "/") secrets_and_home_.push_back(real_path_of(home));
  }
}

void ReadablePaths::add_granted(const fs::path& path) { add_without(real_path_of(path), secrets_); }

void ReadablePaths::add_needed(const fs::path& path) {
  if (const fs::path real = real_path_of(path); real != "/") add_without(real, secrets_and_home_);
}

void ReadablePaths::add_public_entries_of(const fs::path& folder) {
  confinement_.add_listable(folder);
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const fs::file_status status = entry.symlink_status(unreadable);
    if (!is_symlink(status) && (status.permissions() & fs::perms::others_read) != fs::perms::none)
      add_without(entry.path(), secrets_and_home_);
  }
}

void ReadablePaths::add_without(const fs::path& path, const std::vector<fs::path>& left_out) {
  if (std::ranges::count(left_out, path) > 0) return;
  std::error_code unreadable;
  // A secret that cannot be examined counts as present.
  const auto holds = [&](const fs::path& secret) {
    return lies_in(secret, path) && fs::status(secret, unreadable).type() != fs::file_type::not_found;
  };
  if (std::ranges::none_of(left_out, holds)) return confinement_.add_readable(path);

  // A link is left out, as a rule for it would grant what it points to.
  confinement_.add_listable(path);
  for (const auto& entry : fs::directory_iterator(path, unreadable)) {
    if (!entry.is_symlink(unreadable)) add_without(entry.path(), left_out);
  }
}

}  // namespace tunefarm
