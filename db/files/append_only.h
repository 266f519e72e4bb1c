#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/system.h"

// Reads Redis's append-only files (AOF), which hold commands in its protocol, and the manifest that lists
// them.
namespace tunefarm::store_files {

// Paths in a server's folder.
inline constexpr const char* kFilesFolder = "appendonlydir";
inline constexpr const char* kManifest = "appendonlydir/appendonly.aof.manifest";
inline constexpr const char* kFileOfRedis6 = "appendonly.aof";
// The name, within kFilesFolder, of the file of a store that has only one.
inline constexpr const char* kSingleFile = "appendonly.aof.1.base.aof";

struct Manifest {
  std::vector<std::string> files;  // in the order in which they are loaded
  uint64_t base_sequence = 0;      // rises with each rewrite

  // Returns nothing if the text is not a manifest that a server would write.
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

// The bytes of some whole transactions, and what follows them in the file.
struct Transactions {
  std::string bytes;
  Rest rest = Rest::kNothing;
};
// Reads whole transactions until they total at least `wanted_bytes` or no more can be read. `offset` must be
// the start of a transaction. A command outside MULTI and EXEC is a transaction of its own.
Transactions read_transactions(const File& file, uint64_t offset, size_t wanted_bytes);

// If the file begins with an RDB dump, whose format is specific to a server, returns that server's name, such
// as "Redis 8.8.0".
std::optional<std::string> writer_of_dump(const File& file);

// Returns the contents of a small file, or nothing if it does not exist. Throws std::system_error otherwise.
std::optional<std::string> read_if_present(const std::filesystem::path& path);

}  // namespace tunefarm::store_files
