#include "db/files/inspection.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>

#include "common/hash.h"
#include "common/ownership.h"
#include "db/files/append_only.h"
#include "db/files/replacement.h"
#include "db/files/seal.h"
#include "db/store.h"

namespace tunefarm::store_files {
namespace {

constexpr std::string_view kEvidencePrefix = "damaged-";
constexpr uint64_t kEmptyDumpBytes = 128;  // the dump of an empty store is shorter than this

std::string moment_of(int64_t unix_time) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(unix_time));
}

// The contents of the seal and the manifest, which list the other files. Both change while a server runs.
struct Index {
  explicit Index(const std::filesystem::path& folder)
      : root(pending_replacement(folder).value_or(folder)),
        // The seal is read first, as it is written last.
        seal(read_if_present(root / kSeal)),
        manifest(read_if_present(root / kManifest)) {}

  bool operator==(const Index&) const = default;

  std::filesystem::path root;
  std::optional<std::string> seal;
  std::optional<std::string> manifest;
};

// Checks the store's files once against an Index, and collects the damage.
class Inspector {
 public:
  Inspector(const std::filesystem::path& folder, const Index& index) : index_(index) {
    found_.folder = folder;
  }

  Inspection run() {
    read_seal();
    const std::vector<std::filesystem::path> paths = list_files();
    for (const std::filesystem::path& path : paths)
      examine(path, &path == paths.data(), &path == &paths.back());
    if (!index_.seal && !paths.empty() && !found_.needs_conversion && !found_.doubt)
      found_.doubt = "its seal is missing, so nothing can tell whether its files are whole";
    note_replacement();
    return std::move(found_);
  }

 private:
  void report(const std::filesystem::path& path, const std::string& what) {
    found_.damage.push_back(fmt::format("{} {}", path.lexically_relative(found_.folder).string(), what));
  }

  // Notes a replacement that is staged on another disk, or reports its loss if the store is damaged.
  void note_replacement() {
    const std::filesystem::path link = found_.folder / kReplacement;
    if (!std::filesystem::is_symlink(link)) return;
    found_.waits_on_another_disk = index_.root == link;
    if (!found_.waits_on_another_disk && !found_.damage.empty())
      report(link, "leads to " + std::filesystem::read_symlink(link).string() +
                       ", where `prune` had put the store, and that is gone");
  }

  void read_seal() {
    if (!index_.seal) return;
    if (std::optional<wire::Seal> seal = parse_seal(*index_.seal)) {
      seal_ = std::move(*seal);
    } else {
      report(index_.root / kSeal, "is changed or cut short, so nothing vouches for the other files");
    }
  }

  // Returns whether the manifest lists all the sealed files, or comes from a later rewrite.
  [[nodiscard]] bool continues_seal(const Manifest& manifest) const {
    const auto is_listed = [&](const wire::Seal::File& file) {
      return std::ranges::count(manifest.files, file.name()) > 0;
    };
    return manifest.base_sequence > seal_.base_sequence() || std::ranges::all_of(seal_.files(), is_listed);
  }

  // Returns the append-only files that hold data, in loading order, for a store where nothing lists them.
  // Empty files are ignored: a server that is killed while it creates a store leaves only those, and no
  // manifest.
  [[nodiscard]] std::vector<std::string> unlisted_files_with_data() const {
    std::vector<std::pair<bool, std::string>> found;
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(index_.root / kFilesFolder, missing)) {
      const std::string name = entry.path().filename();
      if (name.starts_with(kFileOfRedis6) && !name.ends_with("manifest") &&
          entry.file_size() > kEmptyDumpBytes)
        found.emplace_back(name.ends_with("incr.aof"), name);
    }
    std::ranges::sort(
        found, {}, [](const auto& file) { return std::tuple(file.first, file.second.size(), file.second); });
    std::vector<std::string> names;
    names.reserve(found.size());
    for (auto& file : found) names.push_back(std::move(file.second));
    return names;
  }

  // Returns the store's files in loading order: from the manifest if it is valid, else from the seal, else
  // from the folder.
  std::vector<std::filesystem::path> list_files() {
    std::vector<std::string> names;
    if (const auto manifest = Manifest::parse(index_.manifest.value_or(""));
        manifest && continues_seal(*manifest)) {
      names = manifest->files;
    } else {
      for (const wire::Seal::File& file : seal_.files()) names.push_back(file.name());
      if (names.empty()) names = unlisted_files_with_data();
      if (index_.manifest || !names.empty())
        report(index_.root / kManifest, index_.manifest ? "is changed or cut short" : "is missing");
    }
    if (names.empty() && !index_.seal && std::filesystem::exists(index_.root / kFileOfRedis6)) {
      found_.needs_conversion = true;
      return {index_.root / kFileOfRedis6};
    }
    std::vector<std::filesystem::path> paths;
    paths.reserve(names.size());
    for (const std::string& name : names) paths.push_back(index_.root / kFilesFolder / name);
    return paths;
  }

  // Describes what is lost with a damaged range. The base file holds the store as of its last rewrite, in no
  // order of time, so only an upper bound can be given for it.
  static std::string loss_of(bool is_base, int64_t from, int64_t until) {
    if (is_base) return "Lost: a part of what was stored before " + moment_of(until);
    return fmt::format("Lost: what was stored from {} to {}", moment_of(from), moment_of(until));
  }

  // Checks one file, and records its intact ranges and its damage.
  void examine(const std::filesystem::path& path, bool is_base, bool is_last) {
    const auto known = std::ranges::find(seal_.files(), path.filename().string(), &wire::Seal::File::name);
    const wire::Seal::File& sealed =
        known != seal_.files().end() ? *known : wire::Seal::File::default_instance();
    if (!std::filesystem::exists(path)) {
      const auto& pieces = sealed.pieces();
      return report(path, pieces.empty() ? "is missing"
                                         : "is missing. " + loss_of(is_base, pieces[0].begun_at(),
                                                                    pieces.rbegin()->ended_at()));
    }
    Inspection::Part part{path, File(path, O_RDONLY), {}};
    if (const auto writer = is_base && sealed.pieces().empty() ? writer_of_dump(part.file) : std::nullopt)
      return take_dump(std::move(part), *writer);
    if (path.extension() == ".rdb")
      return report(path, "is no dump. Lost: all that was stored before its last rewrite");
    if (const std::optional<uint64_t> end = check_pieces(part, sealed, is_base, is_last))
      take_unsealed(part, *end, is_last);
    found_.parts.push_back(std::move(part));
  }

  // Accepts an RDB dump unchecked, because it has a checksum of its own, which the server verifies.
  void take_dump(Inspection::Part part, const std::string& writer) {
    found_.needs_conversion = true;
    // A new store begins with an empty dump, which is skipped so that no other server has to read it.
    const uint64_t size = size_of(part.file);
    if (part.path.filename() == "appendonly.aof.1.base.rdb" && size < kEmptyDumpBytes) return;
    found_.dump_writer = writer;
    part.sound = {{0, size}};
    found_.parts.push_back(std::move(part));
  }

  // Checks the file's sealed pieces against their hashes. Returns the offset at which the unsealed rest
  // begins, or nothing if the file is truncated.
  std::optional<uint64_t> check_pieces(Inspection::Part& part, const wire::Seal::File& sealed, bool is_base,
                                       bool is_last) {
    const uint64_t size = size_of(part.file);
    uint64_t start = 0;
    for (const wire::Seal::Piece& piece : sealed.pieces()) {
      if (piece.end() > size) {
        const wire::Seal::Piece& last = *sealed.pieces().rbegin();
        if (is_last && was_copied_midway(part.file, start, piece)) {
          found_.doubt = fmt::format(
              "it was copied while in use, and lacks the last {} bytes that the original had by {}",
              last.end() - size, moment_of(last.ended_at()));
          return start;
        }
        report(part.path, fmt::format("is cut short: it has {} of its {} bytes. {}", size, last.end(),
                                      loss_of(is_base, piece.begun_at(), last.ended_at())));
        return std::nullopt;
      }
      if (hash_of(read_part(part.file, start, piece.end() - start)) == piece.hash()) {
        part.sound.push_back({start, piece.end(), piece.hash()});
      } else {
        report(part.path, fmt::format("has changed between bytes {} and {}. {}", start, piece.end(),
                                      loss_of(is_base, piece.begun_at(), piece.ended_at())));
      }
      start = piece.end();
    }
    return start;
  }

  // Returns whether a short file is explained by the store having been copied while in use, with the seal
  // copied a moment after the file. Unlike a truncated file, it then ends with a whole transaction, and lacks
  // only what was written after it was copied.
  [[nodiscard]] bool was_copied_midway(const File& file, uint64_t start,
                                       const wire::Seal::Piece& first_missing) const {
    constexpr int64_t kSlackSeconds = 2;
    struct stat status {};
    if (seal_.writing_folder_id().empty() ||
        FolderId::parse(seal_.writing_folder_id()).is_same(FolderId::of(index_.root)) ||
        fstat(file.fd(), &status) != 0 || status.st_size == 0 ||
        first_missing.ended_at() + kSlackSeconds < status.st_mtime) {
      return false;
    }
    return read_transactions(file, start, first_missing.end() - start).rest == Rest::kNothing;
  }

  // Accepts the whole transactions that follow the sealed part. A torn transaction at the end of the last
  // file is normal after a crash; anything else that cannot be parsed is damage.
  void take_unsealed(Inspection::Part& part, uint64_t start, bool is_last) {
    constexpr size_t kStrideBytes = 1 << 20;
    uint64_t end = start;
    Rest rest = Rest::kMore;
    while (rest == Rest::kMore) {
      const Transactions read = read_transactions(part.file, end, kStrideBytes);
      end += read.bytes.size();
      rest = read.rest;
    }
    part.sound.push_back({start, end});
    if (rest == Rest::kNothing) return;
    if (rest == Rest::kMalformed || !is_last)
      return report(part.path,
                    fmt::format("cannot be read from byte {} on. Lost: what it held from there", end));
    found_.has_torn_end = true;
    if (!index_.seal) {
      found_.doubt =
          "its last record is cut short. After a crash that is harmless, but it has no seal that could tell "
          "whether more is missing";
    }
  }

  const Index& index_;
  wire::Seal seal_;
  Inspection found_;
};

}  // namespace

Inspection Inspection::of(const std::filesystem::path& folder) {
  constexpr int kMaxTries = 5;
  // A rewrite that finishes meanwhile removes the listed files. That is not damage, so try again.
  for (int tries = 1;; ++tries) {
    const Index index(folder);
    try {
      Inspection found = Inspector(folder, index).run();
      const bool is_doubtful = !found.damage.empty() || found.parts.empty();
      if (!is_doubtful || tries == kMaxTries || index == Index(folder)) return found;
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory || tries == kMaxTries) throw;
    }
  }
}

void Inspection::require_sound() const {
  constexpr size_t kMaxShown = 5;
  if (damage.empty()) return;
  std::vector<std::string> shown = damage;
  if (shown.size() > kMaxShown) {
    shown.resize(kMaxShown);
    shown.push_back(fmt::format("{} more places are damaged", damage.size() - kMaxShown));
  }
  throw StoreDamaged(
      fmt::format("the store in {} is damaged, and was left as it is:\n  {}.\nTo go on, run `tunefarm "
                  "repair`, which keeps "
                  "all that is sound, or `tunefarm restore BACKUP --replace`. Both keep the damaged files",
                  folder.string(), fmt::join(shown, ".\n  ")));
}

std::vector<std::string> Inspection::warnings() const {
  std::vector<std::string> all;
  if (doubt) all.push_back(fmt::format("the store in {}: {}", folder.string(), *doubt));
  if (waits_on_another_disk) all.push_back(describe_waiting_store(folder));
  return all;
}

std::filesystem::path keep_evidence(const std::filesystem::path& folder, Keeping keeping) {
  namespace fs = std::filesystem;
  fs::path kept = folder / fmt::format("{}{:%Y%m%d-%H%M%S}-{:.4}", kEvidencePrefix,
                                       fmt::gmtime(unix_microseconds() / 1'000'000), random_token());
  create_folders_for_owner(kept);
  std::vector<fs::path> files{folder / kSeal, folder / kFileOfRedis6};
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder / kFilesFolder, missing))
    files.push_back(entry.path());
  for (const fs::path& file : files) {
    if (!fs::is_regular_file(fs::symlink_status(file))) continue;
    if (keeping == Keeping::kCopies) {
      fs::copy_file(file, kept / file.filename());
    } else {
      link_or_copy(file, kept / file.filename());
    }
  }
  give_to_owner(kept);
  sync_to_disk(kept);
  return kept;
}

std::vector<std::filesystem::path> kept_evidence(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> all;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    if (entry.path().filename().string().starts_with(kEvidencePrefix)) all.push_back(entry.path());
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace tunefarm::store_files
