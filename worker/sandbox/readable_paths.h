#pragma once

#include <filesystem>
#include <vector>

#include "worker/sandbox/confine.h"

namespace tunefarm {

// Adds readable paths to a confinement, and leaves secrets out. Landlock can only grant a folder whole, so a
// folder that holds a secret is granted entry by entry.
class ReadablePaths {
 public:
  ReadablePaths(Confinement& confinement, const std::vector<std::filesystem::path>& secrets);

  // Adds what the machine's owner has named.
  void add_granted(const std::filesystem::path& path);
  // Adds what a driver or an interpreter may need. The home folder is left out of that too, as a variable
  // such as PATH may name it. A folder inside it can be added.
  void add_needed(const std::filesystem::path& path);
  // Adds the entries of a folder that every user of the machine may read, which matters where the worker is
  // root.
  void add_public_entries_of(const std::filesystem::path& folder);

 private:
  void add_without(const std::filesystem::path& path, const std::vector<std::filesystem::path>& left_out);

  Confinement& confinement_;
  std::vector<std::filesystem::path> secrets_;
  std::vector<std::filesystem::path> secrets_and_home_;
};

}  // namespace tunefarm
