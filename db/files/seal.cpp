#include "db/files/seal.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "common/hash.h"
#include "common/ownership.h"
#include "db/files/append_only.h"

namespace tunefarm::store_files {
namespace {

// Returns the target size of the piece at `offset`. Damage loses the whole piece that it hits, but each piece
// makes the seal longer, so pieces grow with the file.
size_t piece_bytes_at(uint64_t offset) {
  constexpr uint64_t kSmallest = 4 << 10;
  constexpr uint64_t kLargest = 1 << 20;
  constexpr uint64_t kShareOfFile = 64;
  return std::clamp(offset / kShareOfFile, kSmallest, kLargest);
}

uint64_t start_of_piece(const wire::Seal::File& sealed, int piece) {
  return piece > 0 ? sealed.pieces(piece - 1).end() : 0;
}

// Extends `sealed` over the whole transactions that the file has gained. Returns false if the file is not a
// continuation of what was sealed.
bool extend_file(const File& file, wire::Seal::File& sealed) {
  const int64_t now = unix_microseconds() / 1'000'000;
  const uint64_t sealed_bytes = start_of_piece(sealed, sealed.pieces_size());
  if (const uint64_t size = size_of(file); size <= sealed_bytes) return size == sealed_bytes;

  // A last piece that is below its target size is read again and extended.
  int next = sealed.pieces_size();
  if (next > 0 &&
      sealed_bytes - start_of_piece(sealed, next - 1) < piece_bytes_at(start_of_piece(sealed, next - 1)))
    --next;
  for (;; ++next) {
    const uint64_t start = start_of_piece(sealed, next);
    const Transactions read = read_transactions(file, start, piece_bytes_at(start));
    const bool grows = next < sealed.pieces_size();
    if (grows &&
        hash_of(std::string_view(read.bytes).substr(0, sealed_bytes - start)) != sealed.pieces(next).hash())
      return false;
    if (!read.bytes.empty()) {
      wire::Seal::Piece& piece = grows ? *sealed.mutable_pieces(next) : *sealed.add_pieces();
      if (!grows) piece.set_begun_at(now);
      if (piece.end() != start + read.bytes.size()) piece.set_ended_at(now);
      piece.set_end(start + read.bytes.size());
      piece.set_hash(hash_of(read.bytes));
    }
    if (read.rest == Rest::kMalformed) return false;
    if (read.rest != Rest::kMore) break;
  }

  // Sync the file, because the seal must never cover more than a power cut would leave.
  if (fdatasync(file.fd()) != 0) throw_errno("cannot write " + sealed.name());
  return true;
}

}  // namespace

std::optional<wire::Seal> parse_seal(const std::string& bytes) {
  const size_t hash_bytes = hash_of("").size();
  if (bytes.size() < hash_bytes) return std::nullopt;
  const std::string record = bytes.substr(hash_bytes);
  wire::Seal seal;
  if (!bytes.starts_with(hash_of(record)) || !seal.ParseFromString(record)) return std::nullopt;
  return seal;
}

void write_seal(const std::filesystem::path& folder, const wire::Seal& seal) {
  const std::string record = seal.SerializeAsString();
  replace_file_for_owner(folder / kSeal, hash_of(record) + record);
}

std::optional<wire::Seal> extended_seal(const std::filesystem::path& folder, const wire::Seal& seal) {
  const std::optional<Manifest> manifest = Manifest::parse(read_if_present(folder / kManifest).value_or(""));
  if (!manifest) return std::nullopt;
  wire::Seal extended;
  extended.set_base_sequence(manifest->base_sequence);
  int continued = 0;
  for (const std::string& name : manifest->files) {
    wire::Seal::File& file = *extended.add_files();
    file.set_name(name);
    if (const auto known = std::ranges::find(seal.files(), name, &wire::Seal::File::name);
        known != seal.files().end()) {
      file = *known;
      ++continued;
    }
    const File opened(open((folder / kFilesFolder / name).c_str(), O_RDONLY | O_CLOEXEC));
    if (opened.fd() < 0 || !extend_file(opened, file)) return std::nullopt;
  }
  const bool was_rewritten = manifest->base_sequence > seal.base_sequence();
  if (continued < seal.files_size() && !was_rewritten) return std::nullopt;
  return extended;
}

}  // namespace tunefarm::store_files
