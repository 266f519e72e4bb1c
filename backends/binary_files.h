#pragma once

#include <filesystem>
#include <functional>
#include <string>

// Compiled code on disk. A file is named by its key, and holds the hash of that key and the binary, then the
// binary. Trouble with the disk only costs the time of a build.
namespace tunefarm {

constexpr size_t kMaxCachedBinaries = 1024;
constexpr uintmax_t kMaxCachedBytes = uintmax_t{512} << 20;

// Empty unless it is whole. A binary is code that will run, so another user's does not count.
std::string read_binary(const std::filesystem::path& file);
void write_binary(const std::filesystem::path& file, const std::string& binary);

// What `make` gives, or gave to any process that shares the folder; one that is at it is waited for. The
// folder keeps its newest files, and may be an empty path.
std::string made_once(const std::filesystem::path& folder, const std::string& key,
                      const std::function<std::string()>& make);

}  // namespace tunefarm
