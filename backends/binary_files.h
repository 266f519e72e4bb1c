#pragma once

#include <filesystem>

#include "backends/binary_cache.h"
#include "common/system.h"

// A disk cache of compiled code. A file is named by its key, and holds the hash of that key and the binary,
// then the binary. Disk errors are ignored, since they only cost the time of a build.
namespace tunefarm {

constexpr size_t kMaxCachedBinaries = 1024;
constexpr uintmax_t kMaxCachedBytes = uintmax_t{512} << 20;

// Returns the binary, or nothing if the file is missing or damaged. A binary is code that will run, so a file
// that another user owns is ignored too.
std::optional<std::string> read_binary(const std::filesystem::path& file);
void write_binary(const std::filesystem::path& file, std::string_view binary);

// The exclusive right, among all processes, to make one file of a cache. It ends with this object.
class BinaryClaim {
 public:
  // Waits until no other process claims the file, or until a signal comes after `stop` was requested.
  explicit BinaryClaim(std::filesystem::path file, const std::stop_token& stop = {});

  // Returns the binary if it is there already, as when the last claimant has made it.
  [[nodiscard]] std::optional<std::string> read() const { return read_binary(file_); }
  // Writes the binary, and evicts the folder's oldest files past the limits above.
  void write(std::string_view binary) const;

 private:
  std::filesystem::path file_;
  File lock_;
};

// A cache whose files this process reads and writes itself. It is thread-safe.
class BinaryFolder final : public BinaryCache {
 public:
  explicit BinaryFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] std::optional<std::string> find(const std::string& key) const override;
  std::string find_or_make(const std::string& key, const std::function<std::string()>& make) override;

 private:
  std::filesystem::path folder_;
};

}  // namespace tunefarm
