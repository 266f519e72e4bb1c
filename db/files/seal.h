#pragma once

#include <filesystem>
#include <optional>

#include "common/wire/records.pb.h"

// Redis cannot tell a file that was cut or changed from one that it wrote. The seal can: it is a small file
// with the lengths and hashes of the append-only files, piece by piece. Failures throw std::system_error.
namespace tunefarm::store_files {

inline constexpr const char* kSeal = "seal";

// Nothing where the bytes are not those of a seal.
std::optional<wire::Seal> parse_seal(const std::string& bytes);
// An empty one vouches for nothing, and lets the supervisor seal the files as it finds them.
void write_seal(const std::filesystem::path& folder, const wire::Seal& seal);

// The seal, with the whole transactions that the folder's files have gained since, or with the files of a
// rewrite. Nothing where the files do not continue what it holds.
std::optional<wire::Seal> extended_seal(const std::filesystem::path& folder, const wire::Seal& seal);

}  // namespace tunefarm::store_files
