#include "db/files/append_only.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"

namespace tunefarm::store_files {
namespace {

// Finds the boundaries of commands in the Redis protocol (RESP), without copying their arguments.
class CommandScanner {
 public:
  explicit CommandScanner(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] size_t position() const { return position_; }
  // Returns why the last skip failed.
  [[nodiscard]] Rest failure() const { return failure_; }

  // Skips a single command, or everything from MULTI to EXEC. Returns false if that is incomplete or
  // malformed.
  bool skip_transaction() {
    if (!skip_command()) return false;
    if (verb_ != "multi") return true;
    while (verb_ != "exec") {
      if (!skip_command()) return false;
    }
    return true;
  }

 private:
  static constexpr std::string_view kLineEnd = "\r\n";

  bool fail(Rest why) {
    failure_ = why;
    return false;
  }

  // Reads a line such as "*3" or "$19".
  bool read_count(char mark, size_t& count) {
    constexpr size_t kLongestLine = 16;
    const std::string_view line = bytes_.substr(position_, kLongestLine);
    if (line.empty()) return fail(Rest::kTorn);
    if (line[0] != mark) return fail(Rest::kMalformed);
    const size_t end = line.find(kLineEnd);
    if (end == std::string_view::npos)
      return fail(line.size() < kLongestLine ? Rest::kTorn : Rest::kMalformed);
    const std::optional<size_t> number = parse_number<size_t>(line.substr(1, end - 1));
    if (!number) return fail(Rest::kMalformed);
    count = *number;
    position_ += end + kLineEnd.size();
    return true;
  }

  bool skip_command() {
    constexpr size_t kLongestVerb = 16;
    size_t words = 0;
    if (!read_count('*', words)) return false;
    if (words == 0) return fail(Rest::kMalformed);
    for (size_t word = 0; word < words; ++word) {
      size_t length = 0;
      if (!read_count('$', length)) return false;
      if (bytes_.size() - position_ < length + kLineEnd.size()) return fail(Rest::kTorn);
      if (!bytes_.substr(position_ + length).starts_with(kLineEnd)) return fail(Rest::kMalformed);
      if (word == 0)
        verb_ = lower_case(std::string(bytes_.substr(position_, std::min(length, kLongestVerb))));
      position_ += length + kLineEnd.size();
    }
    return true;
  }

  std::string_view bytes_;
  size_t position_ = 0;
  std::string verb_;
  Rest failure_ = Rest::kNothing;
};

// Strips trailing zeros, which some file systems show after a power cut in place of data that was not yet
// written.
std::string_view without_final_zeros(std::string_view bytes) {
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

bool is_file_name(std::string_view name, uint64_t sequence, bool is_base) {
  const std::string stem = fmt::format("appendonly.aof.{}.", sequence);
  if (!is_base) return name == stem + "incr.aof";
  return name == stem + "base.aof" || name == stem + "base.rdb" || name == kFileOfRedis6;
}

}  // namespace

// A line is "file NAME seq NUMBER type b|i|h", to which some servers add more. History files are not loaded.
std::optional<Manifest> Manifest::parse(std::string_view text) {
  constexpr size_t kMinWords = 6;
  if (!text.ends_with('\n')) return std::nullopt;
  Manifest manifest;
  for (const std::string_view line : split(text.substr(0, text.size() - 1), '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < kMinWords || words.size() % 2 != 0 || words[0] != "file" || words[2] != "seq" ||
        words[4] != "type") {
      return std::nullopt;
    }
    for (size_t more = kMinWords; more < words.size(); more += 2) {
      if (!is_identifier(words[more]) || !parse_number<int64_t>(words[more + 1])) return std::nullopt;
    }
    if (words[5] == "h") continue;
    const bool is_base = manifest.files.empty();
    const std::optional<uint64_t> sequence = parse_number<uint64_t>(words[3]);
    if (!sequence || words[5] != (is_base ? "b" : "i") || !is_file_name(words[1], *sequence, is_base))
      return std::nullopt;
    if (is_base) manifest.base_sequence = *sequence;
    manifest.files.emplace_back(words[1]);
  }
  return manifest.files.empty() ? std::nullopt : std::optional(std::move(manifest));
}

std::filesystem::path begin_single_file(const std::filesystem::path& folder) {
  std::filesystem::create_directory(folder / kFilesFolder);
  replace_file(folder / kManifest, fmt::format("file {} seq 1 type b\n", kSingleFile));
  return folder / kFilesFolder / kSingleFile;
}

Transactions read_transactions(const File& file, uint64_t offset, size_t wanted_bytes) {
  const uint64_t size = size_of(file);
  const uint64_t left = size - std::min(size, offset);
  // A transaction may be of any length, so the window grows until it holds enough.
  for (uint64_t window = 2 * wanted_bytes;; window *= 4) {
    std::string bytes = read_part(file, offset, std::min(window, left));
    const bool has_all = window >= left;
    CommandScanner scanner(has_all ? without_final_zeros(bytes) : bytes);
    size_t whole = 0;
    while (whole < wanted_bytes && scanner.skip_transaction()) whole = scanner.position();

    Rest rest = whole >= wanted_bytes ? Rest::kMore : scanner.failure();
    if (has_all && whole == bytes.size()) rest = Rest::kNothing;
    if (!has_all && rest != Rest::kMore) continue;
    bytes.resize(whole);
    return {std::move(bytes), rest};
  }
}

std::optional<std::string> writer_of_dump(const File& file) {
  constexpr size_t kHeaderBytes = 64;
  constexpr std::string_view kVersionField = "-ver";
  const std::string header = read_part(file, 0, kHeaderBytes);
  if (!header.starts_with("REDIS") && !header.starts_with("VALKEY")) return std::nullopt;
  const std::string name = header.find("valkey") == std::string::npos ? "Redis" : "Valkey";
  const size_t field = header.find(kVersionField);
  const size_t length_at = field + kVersionField.size();
  if (field == std::string::npos || length_at >= header.size()) return name;
  return name + " " + header.substr(length_at + 1, static_cast<unsigned char>(header[length_at]));
}

std::optional<std::string> read_if_present(const std::filesystem::path& path) {
  constexpr size_t kMaxBytes = size_t{64} << 20;
  try {
    return read_file(path, kMaxBytes);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    return std::nullopt;
  }
}

}  // namespace tunefarm::store_files
