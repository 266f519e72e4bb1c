#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/error.h"

namespace tunefarm {

constexpr size_t kMaxTextFileBytes = size_t{16} << 20;
constexpr size_t kMaxProblemBytes = size_t{256} << 20;

// Returns whether the file holds test data. Only tuning reads such files; choosing and launching do not.
inline bool is_data_file(const std::string& path) {
  return path.ends_with(".npy") || path.ends_with(".blob");
}
// Returns whether it is a data file that compiling does not need either.
inline bool is_array_file(const std::string& path) { return path.ends_with(".npy"); }

// A problem file and all the files that it names, by paths relative to its folder. Loading a problem from
// disk collects them; they then travel, and loading them again elsewhere touches no disk.
class ProblemFiles {
 public:
  struct Entry {
    std::shared_ptr<const std::string> contents;
    std::string hash;
  };

  ProblemFiles() = default;
  // `folder` only appears in messages.
  ProblemFiles(std::string folder, std::string main) : folder_(std::move(folder)), main_(std::move(main)) {}
  // Returns an empty set whose main file is `path`, and which reads files from disk as they are asked for.
  static ProblemFiles on_disk(const std::string& path);

  void add(const std::string& path, std::string contents);
  // Returns the file, or null if there is none. Throws InputError at `named_at` if it must be read from disk
  // and is unreadable, is larger than `max_bytes`, or takes the total past kMaxProblemBytes.
  const Entry* find(const std::string& path, const Place& named_at, size_t max_bytes);
  // Like find(), but also throws InputError if there is no such file.
  const Entry& get(const std::string& path, const Place& named_at, size_t max_bytes);

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] const std::string& main() const { return main_; }
  [[nodiscard]] const std::map<std::string, Entry>& entries() const { return entries_; }
  // Returns the path as the user would type it, for messages.
  [[nodiscard]] std::string shown(const std::string& path) const;

  // What tells two problems of one name apart: the main file's full path, or what else it came from. It is
  // absent where that is not known, and is part of no hash.
  std::optional<std::string> origin;

 private:
  std::string folder_;
  std::string main_;
  std::map<std::string, Entry> entries_;
  size_t total_bytes_ = 0;
  bool reads_disk_ = false;
};

}  // namespace tunefarm
