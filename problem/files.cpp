#include "problem/files.h"

#include <fmt/format.h>

#include <filesystem>

#include "common/hash.h"
#include "common/system.h"
#include "common/text.h"

namespace tunefarm {

ProblemFiles ProblemFiles::on_disk(const std::string& path) {
  const std::filesystem::path main(path);
  ProblemFiles files(main.parent_path(), main.filename());
  files.reads_disk_ = true;
  std::error_code unknown;
  files.origin =
      unless_empty(std::filesystem::weakly_canonical(std::filesystem::absolute(main, unknown), unknown));
  return files;
}

void ProblemFiles::add(const std::string& path, std::string contents) {
  total_bytes_ += contents.size();
  std::string hash = hash_of(contents);
  entries_[path] = {std::make_shared<const std::string>(std::move(contents)), std::move(hash)};
}

const ProblemFiles::Entry* ProblemFiles::find(const std::string& path, const Place& named_at,
                                              size_t max_bytes) {
  if (const auto found = entries_.find(path); found != entries_.end()) return &found->second;
  std::error_code missing;
  if (!reads_disk_ || !std::filesystem::is_regular_file(shown(path), missing)) return nullptr;
  try {
    const size_t bytes = std::filesystem::file_size(shown(path));
    if (bytes > max_bytes) {
      throw InputError(named_at,
                       fmt::format("'{}' is larger than the limit of {} MiB", path, max_bytes >> 20));
    }
    if (total_bytes_ + bytes > kMaxProblemBytes) {
      throw InputError(named_at, fmt::format("with '{}', the problem's files pass the limit of {} MiB", path,
                                             kMaxProblemBytes >> 20));
    }
    add(path, read_file(shown(path), bytes));
  } catch (const std::system_error& error) {
    throw InputError(named_at, error.what());
  }
  return &entries_.at(path);
}

const ProblemFiles::Entry& ProblemFiles::get(const std::string& path, const Place& named_at,
                                             size_t max_bytes) {
  const Entry* entry = find(path, named_at, max_bytes);
  if (std::error_code missing;
      entry == nullptr && reads_disk_ && std::filesystem::is_directory(shown(path), missing))
    throw InputError(named_at, fmt::format("'{}' is a folder, and no file", shown(path)));
  if (entry == nullptr) throw InputError(named_at, fmt::format("there is no file '{}'", shown(path)));
  return *entry;
}

std::string ProblemFiles::shown(const std::string& path) const {
  return std::filesystem::path(folder_) / path;
}

}  // namespace tunefarm
