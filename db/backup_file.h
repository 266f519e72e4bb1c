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

// By its first line alone.
bool is_backup(const std::filesystem::path& path);

// A piece of one key.
struct BackupFrame {
  enum class Kind : char { kString = 'S', kHash = 'H', kList = 'L', kEnd = 'E' };
  static constexpr size_t kMaxWords = 1000;

  Kind kind;
  std::string key;
  std::vector<std::string> words;  // a value, ids and records in turns, or a list's next items
};

struct CloseGzip {
  void operator()(gzFile_s* file) const;
};

// The file appears whole, with mode 0600, or not at all. Throws std::system_error.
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

// Throws InputError for a file that is no backup, or is newer, damaged or cut short.
class BackupReader {
 public:
  explicit BackupReader(const std::filesystem::path& path);

  // Nothing at the end. Only then is all that came before known to be right.
  std::optional<BackupFrame> next();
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
