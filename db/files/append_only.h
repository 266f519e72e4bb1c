#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/system.h"

// Redis's append-only files: a manifest that lists them, and commands in the form of its protocol.
namespace tunefarm::store_files {

// Paths in a server's folder.
inline constexpr const char* kFilesFolder = "appendonlydir";
inline constexpr const char* kManifest = "appendonlydir/appendonly.aof.manifest";
inline constexpr const char* kFileOfRedis6 = "appendonly.aof";
// In kFilesFolder, where one file holds all.
inline constexpr const char* kSingleFile = "appendonly.aof.1.base.aof";

struct Manifest {
  std::vector<std::string> files;  // in the order in which they are loaded
  uint64_t base_sequence = 0;      // rises with each rewrite

  // Nothing where the text is not what a server writes.
  static std::optional<Manifest> parse(std::string_view text);
};

// Makes a manifest in the folder that lists one file, and returns the path at which that file must be put.
std::filesystem::path begin_single_file(const std::filesystem::path& folder);

// What follows the transactions that were read.
enum class Rest : uint8_t {
  kMore,       // enough was read
  kNothing,    // the file ends here
  kTorn,       // a transaction that a crash has cut short
  kMalformed,  // bytes that no server writes
};
struct Transactions {
  std::string bytes;
  Rest rest = Rest::kNothing;
};
// Reads whole transactions from `offset`, where one begins, until they hold `wanted_bytes` or end.
Transactions read_transactions(const File& file, uint64_t offset, size_t wanted_bytes);

// Such as "Redis 8.8.0", where the file begins with a dump in the format of that server alone.
std::optional<std::string> writer_of_dump(const File& file);

// The contents of a small file; nothing where it does not exist.
std::optional<std::string> read_if_present(const std::filesystem::path& path);

}  // namespace tunefarm::store_files
