#include "backends/binary_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <vector>

#include "common/hash.h"
#include "common/system.h"

namespace tunefarm {
namespace {

constexpr size_t kSealDigits = 32;
constexpr size_t kMaxBinaryBytes = size_t{256} << 20;

// Returns the checksum at the start of a cached file. It covers the name too, so a renamed file is refused.
std::string seal_of(const std::filesystem::path& file, std::string_view binary) {
  return Hasher().add(file.filename().string()).add(binary).hex();
}

// Waits for the exclusive right to build a file. The lock is held on an empty placeholder, which the finished
// file replaces. On a disk error, it returns without a lock.
File wait_for_turn(const std::filesystem::path& file) try {
  std::filesystem::create_directories(file.parent_path());
  File turn(file, O_RDWR | O_CREAT | O_NOFOLLOW);
  turn.lock(LOCK_EX);
  return turn;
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

std::string read_binary(const std::filesystem::path& file) try {
  struct stat facts {};
  if (lstat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_uid != geteuid()) return "";
  const std::string contents = read_file(file, kMaxBinaryBytes);
  std::string binary = contents.substr(std::min(kSealDigits, contents.size()));
  return contents.starts_with(seal_of(file, binary)) ? binary : "";
} catch (const std::system_error&) {
  return "";
}

void write_binary(const std::filesystem::path& file, const std::string& binary) try {
  if (binary.empty() || std::filesystem::is_directory(file)) return;
  std::filesystem::create_directories(file.parent_path());
  replace_file(file, seal_of(file, binary) + binary);
} catch (const std::system_error&) {
  return;
}

std::string made_once(const std::filesystem::path& folder, const std::string& key,
                      const std::function<std::string()>& make) {
  if (folder.empty()) return make();
  const std::filesystem::path file = folder / key;
  const File turn = wait_for_turn(file);
  std::string binary = read_binary(file);
  if (!binary.empty()) return binary;
  write_binary(file, binary = make());
  keep_newest(folder);
  return binary;
}

}  // namespace tunefarm
