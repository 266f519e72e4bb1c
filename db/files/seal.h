#pragma once

#include <filesystem>
#include <optional>

#include "common/wire/records.pb.h"

// Redis cannot detect that its files were truncated or changed. The seal can: it is a small file with the
// lengths and hashes of the append-only files, piece by piece. I/O failures throw std::system_error.
namespace tunefarm::store_files {

inline constexpr const char* kSeal = "seal";

// Returns nothing if the bytes are not an intact seal.
std::optional<wire::Seal> parse_seal(const std::string& bytes);
// Replaces the folder's seal. An empty seal covers nothing, and lets the supervisor seal the files as it
// finds them.
void write_seal(const std::filesystem::path& folder, const wire::Seal& seal);

// Returns `seal` extended by the whole transactions that the folder's files have gained since, or by the new
// files after a rewrite. Returns nothing if the files are not a continuation of what it covers.
std::optional<wire::Seal> extended_seal(const std::filesystem::path& folder, const wire::Seal& seal);

}  // namespace tunefarm::store_files
