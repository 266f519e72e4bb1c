#include "backends/binary_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <vector>

#include "common/hash.h"

namespace tunefarm {
namespace {

constexpr size_t kSealDigits = 32;
constexpr size_t kMaxBinaryBytes = size_t{256} << 20;

// Returns the checksum at the start of a cached file. It covers the name too, so a renamed file is refused.
std::string seal_of(const std::filesystem::path& file, std::string_view binary) {
  return Hasher().add(file.filename().string()).add(binary).hex();
}

// Locks a file that may not exist yet. The lock is held on an empty placeholder, which the finished file
// replaces. On a disk error, it returns without a lock.
File lock_placeholder(const std::filesystem::path& file, const std::stop_token& stop) try {
  std::filesystem::create_directories(file.parent_path());
  File placeholder(file, O_RDWR | O_CREAT | O_NOFOLLOW);
  placeholder.lock(LOCK_EX, stop);
  return placeholder;
} catch (const std::system_error&) {
  return {};
}

// Evicts the oldest files past the limits on their count and total size.
void keep_newest(const std::filesystem::path& folder) try {
  std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::directory_entry>> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    files.emplace_back(entry.last_write_time(), entry);
  std::ranges::sort(files, std::greater());
  uintmax_t bytes = 0;
  for (size_t newer = 0; newer < files.size(); ++newer) {
    bytes += files[newer].second.file_size();
    if (newer >= kMaxCachedBinaries || bytes > kMaxCachedBytes) std::filesystem::remove(files[newer].second);
  }
} catch (const std::system_error&) {
  return;  // another process is evicting too
}

}  // namespace

std::optional<std::string> read_binary(const std::filesystem::path& file) try {
  struct stat facts {};
  if (lstat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_uid != geteuid())
    return std::nullopt;
  const File opened(file, O_RDONLY);
  const uint64_t bytes = size_of(opened);
  if (bytes <= kSealDigits || bytes > kMaxBinaryBytes) return std::nullopt;
  std::string binary = read_part(opened, kSealDigits, bytes - kSealDigits);
  if (read_part(opened, 0, kSealDigits) != seal_of(file, binary)) return std::nullopt;
  return binary;
} catch (const std::system_error&) {
  return std::nullopt;
}

void write_binary(const std::filesystem::path& file, std::string_view binary) try {
  if (binary.empty() || std::filesystem::is_directory(file)) return;
  std::filesystem::create_directories(file.parent_path());
  const std::string seal = seal_of(file, binary);
  replace_file_with_parts(file, std::array{std::string_view(seal), binary});
} catch (const std::system_error&) {
  return;
}

BinaryClaim::BinaryClaim(std::filesystem::path file, const std::stop_token& stop)
    : file_(std::move(file)), lock_(lock_placeholder(file_, stop)) {}

void BinaryClaim::write(std::string_view binary) const {
  write_binary(file_, binary);
  keep_newest(file_.parent_path());
}

std::optional<std::string> BinaryFolder::find(const std::string& key) const {
  return read_binary(folder_ / key);
}

std::string BinaryFolder::find_or_make(const std::string& key, const std::function<std::string()>& make) {
  const BinaryClaim claim(folder_ / key);
  if (std::optional<std::string> cached = claim.read()) return std::move(*cached);
  std::string binary = make();
  claim.write(binary);
  return binary;
}

}  // namespace tunefarm
