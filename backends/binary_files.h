#pragma once

#include <filesystem>
#include <functional>
#include <string>

// A disk cache of compiled code. A file is named by its key, and holds the hash of that key and the binary,
// then the binary. Disk errors are ignored, since they only cost the time of a build.
namespace tunefarm {

constexpr size_t kMaxCachedBinaries = 1024;
constexpr uintmax_t kMaxCachedBytes = uintmax_t{512} << 20;

// Returns the binary, or an empty string if the file is missing or damaged. A binary is code that will run,
// so a file that another user owns is ignored too.
std::string read_binary(const std::filesystem::path& file);
void write_binary(const std::filesystem::path& file, const std::string& binary);

// Returns the binary cached under `key`, or else calls `make` and caches its result. If another process is
// making the same binary, this waits for it. Old files are evicted past the limits above. With an empty
// `folder`, nothing is cached.
std::string made_once(const std::filesystem::path& folder, const std::string& key,
                      const std::function<std::string()>& make);

}  // namespace tunefarm
