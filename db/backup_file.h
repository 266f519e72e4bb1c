#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/system.h"

struct gzFile_s;

// The format of a backup; docs/store.md describes it.
namespace tunefarm {

constexpr int kBackupVersion = 1;

// Returns whether the file begins as a backup does. The rest of it is not checked.
bool is_backup(const std::filesystem::path& path);

// The unit of a backup file: all or part of the contents of one Redis key.
struct BackupFrame {
  enum class Kind : char { kString = 'S', kHash = 'H', kList = 'L', kEnd = 'E' };
  static constexpr size_t kMaxWords = 1000;

  Kind kind;
  std::string key;
  std::vector<std::string> words;  // a string's value, alternating ids and records, or a list's next items
};

struct CloseGzip {
  void operator()(gzFile_s* file) const;
};

// Writes a backup to a temporary file, which finish() renames. The backup therefore appears whole, with mode
// 0600, or not at all. Methods throw std::system_error.
class BackupWriter {
 public:
  // Throws InputError where the path holds something other than a backup.
  explicit BackupWriter(const std::filesystem::path& path);
  BackupWriter(const BackupWriter&) = delete;
  BackupWriter& operator=(const BackupWriter&) = delete;
  ~BackupWriter();

  void add(const BackupFrame& frame);
  void finish();

 private:
  void write(std::string_view bytes);

  std::filesystem::path path_;
  std::filesystem::path draft_;
  File file_;
  std::unique_ptr<gzFile_s, CloseGzip> stream_;
  std::string checksum_;
};

// Reads a backup frame by frame. Methods throw InputError if the file is not a backup, or is of a newer
// version, damaged or truncated.
class BackupReader {
 public:
  explicit BackupReader(const std::filesystem::path& path);

  // Returns the next frame, or nothing at the end of the file. The checksum is verified at the end, so only
  // then are the earlier frames known to be intact.
  std::optional<BackupFrame> next();
  // Throws an InputError that names the file.
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  std::string read_at_most(size_t count);
  std::string read(size_t count);
  size_t read_number();

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, CloseGzip> stream_;
  std::string checksum_;
};

}  // namespace tunefarm
