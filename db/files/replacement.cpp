#include "db/files/replacement.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/invariant.h"
#include "common/ownership.h"
#include "db/bulk.h"
#include "db/files/append_only.h"
#include "db/files/seal.h"
#include "db/schema.h"

namespace tunefarm::store_files {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwnerFile = "folder.id";  // names the store that a replacement on another disk is for
constexpr const char* kUnusedReplacement = "replacement.part";
constexpr const char* kSparePrefix = "tunefarm-store-";

// Writes an append-only file of the commands that recreate a server's store.
class CommandWriter {
 public:
  CommandWriter(const RedisAddress& source, const fs::path& path)
      : redis_(source), path_(path), file_(path, O_WRONLY | O_CREAT | O_EXCL) {}

  void write_store() {
    for (const std::string& key : store_keys(redis_)) {
      if (key != schema::kLeadership) write_key(key);
    }
    write_all(file_, pending_, path_);
  }

 private:
  static constexpr size_t kWordsAtOnce = 64;

  void write_key(const std::string& key) {
    const std::string type = redis_.run({"TYPE", key}).text;
    if (type == "string") return add("SET", key, std::vector{redis_.run({"GET", key})});
    if (type == "hash") {
      const size_t page_size = key == schema::key_of(wire::Query::FILES) ? 1 : kWordsAtOnce;
      return scan_hash(redis_, key, page_size, [&](const auto& page) { add("HSET", key, page); });
    }
    for (size_t first = 0;; first += kWordsAtOnce) {
      const Redis::Reply page =
          redis_.run({"LRANGE", key, std::to_string(first), std::to_string(first + kWordsAtOnce - 1)});
      add("RPUSH", key, page.items);
      if (page.items.size() < kWordsAtOnce) return;
    }
  }

  void add(std::string_view verb, const std::string& key, const std::vector<Redis::Reply>& words) {
    constexpr size_t kBufferBytes = 1 << 20;
    if (words.empty()) return;
    std::vector<std::string_view> command{verb, key};
    for (const Redis::Reply& word : words) command.emplace_back(word.text);
    pending_ += Redis::encode(command);
    if (pending_.size() >= kBufferBytes) write_all(file_, std::exchange(pending_, {}), path_);
  }

  Redis redis_;
  fs::path path_;
  File file_;
  std::string pending_;
};

// Returns the size of the folder's append-only files. `only_if_freed` leaves out those with another hard
// link, whose deletion would free no space.
uint64_t bytes_below(const fs::path& folder, bool only_if_freed) {
  uint64_t bytes = 0;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder / kFilesFolder, missing)) {
    if (!only_if_freed || entry.hard_link_count() == 1) bytes += entry.file_size();
  }
  return bytes;
}

// Writes a complete, sealed store into the new folder `place`. Returns false, with nothing left behind, if it
// cannot be written there.
bool try_to_write(const fs::path& place, const RedisAddress& source, const std::optional<Account>& owner) {
  try {
    if (mkdir(place.c_str(), S_IRWXU) != 0) return false;
    CommandWriter(source, begin_single_file(place)).write_store();
    const std::optional<wire::Seal> seal = extended_seal(place, {});
    ensure(seal.has_value(), "a store that was just written can be sealed");
    write_seal(place, *seal);
    for (const fs::path& folder : {place / kFilesFolder, place, place.parent_path()}) sync_to_disk(folder);
    if (owner) {
      if (lchown(place.c_str(), owner->user, owner->group) != 0)
        throw_errno("cannot write " + place.string());
      for (const char* name : {kFilesFolder, kSeal}) give_to_owner(place / name);
    }
    return true;
  } catch (const std::system_error&) {
    fs::remove_all(place);
    return false;
  }
}

// Writes the replacement on another disk, and points to it with a symbolic link. Shared memory is tried last,
// as a power cut would empty it. Throws StoreError if no disk takes it, or if it would not fit on the store's
// disk even in place of the old files.
void publish_from_another_disk(const fs::path& folder, const RedisAddress& source) {
  std::error_code missing;
  for (const fs::path& disk :
       {fs::temp_directory_path(missing), fs::path("/var/tmp"), fs::path("/dev/shm")}) {
    const fs::path place = fs::absolute(disk / (kSparePrefix + random_token()));
    if (disk.empty() || !try_to_write(place, source, other_owner_of(folder))) continue;
    const uint64_t needed = bytes_below(place, false);
    const uint64_t room = fs::space(folder).available + bytes_below(folder, true);
    replace_file_for_owner(place / kOwnerFile, FolderId::of(folder).text());
    if (needed <= room && symlink(place.c_str(), (folder / kReplacement).c_str()) == 0) {
      spdlog::info("the store's disk has no room for a second copy, so it waits in {} for a moment",
                   place.string());
      return;
    }
    fs::remove_all(place);
    throw StoreError(
        fmt::format("the disk of {} lacks {} KiB for the store; nothing was changed. Free that much, or move "
                    "the data folder to "
                    "another disk",
                    folder.string(), ((needed - std::min(needed, room)) >> 10) + 1));
  }
  throw StoreError(fmt::format(
      "the disk of {} has no room for a second copy of the store; nothing was changed. Name a folder on "
      "another disk in TMPDIR",
      folder.string()));
}

// Deletes a replacement. The target of a symbolic link is deleted only if it belongs to this store: a link
// may lead anywhere, even to the replacement of the store that this one was copied from.
void discard(const fs::path& replacement) {
  if (fs::is_symlink(replacement)) {
    const fs::path place = fs::read_symlink(replacement);
    const FolderId owner = FolderId::parse(read_if_present(place / kOwnerFile).value_or(""));
    std::error_code ignored;
    if (place.filename().string().starts_with(kSparePrefix) &&
        owner.is_same(FolderId::of(replacement.parent_path())))
      fs::remove_all(place, ignored);
  }
  fs::remove_all(replacement);
}

// Copies a file over the blocks that `to` already has, so that no other program can take them meanwhile on a
// full disk.
void overwrite(const fs::path& from, const fs::path& to) {
  constexpr uint64_t kBlockBytes = 1 << 20;
  if (fs::exists(to) && fs::hard_link_count(to) > 1) fs::remove(to);  // it is kept as evidence
  const File source(from, O_RDONLY);
  const File target(to, O_WRONLY | O_CREAT | O_NOFOLLOW);
  give_to_owner(to);
  const uint64_t size = size_of(source);
  errno = size > size_of(target) ? posix_fallocate(target.fd(), 0, static_cast<off_t>(size)) : 0;
  if (errno != 0) throw_errno("cannot write " + to.string());
  for (uint64_t at = 0; at < size; at += kBlockBytes)
    write_all(target, read_part(source, at, kBlockBytes), to);
  if (ftruncate(target.fd(), static_cast<off_t>(size)) != 0 || fsync(target.fd()) != 0)
    throw_errno("cannot write " + to.string());
}

// Copies the replacement into the folder, reusing the space of the largest old file. The old seal is replaced
// last, so that losing the replacement meanwhile shows as damage.
void move_in_from_another_disk(const fs::path& replacement, const fs::path& folder) {
  const fs::path data = fs::path(kFilesFolder) / kSingleFile;
  std::vector<fs::path> old_files;
  for (const auto& entry : fs::directory_iterator(folder / kFilesFolder)) {
    if (entry.path() != folder / kManifest) old_files.push_back(entry.path());
  }
  const auto reusable_bytes = [](const fs::path& file) {
    return fs::hard_link_count(file) == 1 ? fs::file_size(file) : 0;
  };
  if (!old_files.empty()) fs::rename(std::ranges::max(old_files, {}, reusable_bytes), folder / data);
  for (const fs::path& file : old_files) {
    if (file != folder / data) fs::remove(file);
  }
  for (const fs::path& file : {data, fs::path(kManifest), fs::path(kSeal)})
    overwrite(replacement / file, folder / file);
}

void move_in(const fs::path& replacement, const fs::path& folder) {
  fs::remove_all(folder / kFilesFolder);
  fs::remove(folder / kSeal);
  create_folders_for_owner(folder / kFilesFolder);
  for (const auto& entry : fs::directory_iterator(replacement / kFilesFolder))
    link_or_copy(entry.path(), folder / kFilesFolder / entry.path().filename());
  link_or_copy(replacement / kSeal, folder / kSeal);
}

// Removes the unfinished files that a killed server, supervisor or replacement may have left.
void remove_drafts(const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("temp-rewriteaof-") || name.starts_with(std::string(kSeal) + "."))
      fs::remove(entry.path());
  }
  if (fs::exists(fs::symlink_status(folder / kUnusedReplacement))) discard(folder / kUnusedReplacement);
}

}  // namespace

void replace_store(const fs::path& folder, const RedisAddress& source) {
  finish_replacement(folder);
  const bool is_of_redis_6 = !fs::exists(folder / kFilesFolder);
  if (try_to_write(folder / kUnusedReplacement, source, other_owner_of(folder))) {
    fs::rename(folder / kUnusedReplacement, folder / kReplacement);
  } else {
    publish_from_another_disk(folder, source);
  }
  sync_to_disk(folder);
  if (is_of_redis_6) fs::remove(folder / kFileOfRedis6);
  finish_replacement(folder);
}

// A link to another disk may be left from before a restart, when anyone could have made its target anew.
std::optional<fs::path> pending_replacement(const fs::path& folder) {
  struct stat replacement {};
  struct stat own {};
  const bool exists =
      stat((folder / kReplacement).c_str(), &replacement) == 0 && stat(folder.c_str(), &own) == 0;
  // A link to another disk is trusted only if its target has the store's owner. It may date from before a
  // restart, after which anyone could have recreated the target.
  const bool is_ours = exists && (replacement.st_uid == own.st_uid || !fs::is_symlink(folder / kReplacement));
  return is_ours ? std::optional(folder / kReplacement) : std::nullopt;
}

void finish_replacement(const fs::path& folder) {
  remove_drafts(folder);
  const std::optional<fs::path> replacement = pending_replacement(folder);
  if (!replacement) {
    if (fs::is_symlink(folder / kReplacement)) fs::remove(folder / kReplacement);
    return;
  }
  if (!fs::is_symlink(*replacement)) {
    move_in(*replacement, folder);
  } else {
    try {
      create_folders_for_owner(folder / kFilesFolder);
      move_in_from_another_disk(*replacement, folder);
    } catch (const std::system_error& error) {
      throw StoreError(fmt::format("{}; {}", error.what(), describe_waiting_store(folder)));
    }
  }
  sync_to_disk(folder / kFilesFolder);
  sync_to_disk(folder);

  // The replacement must be gone for good before the store takes another write.
  fs::rename(*replacement, folder / kUnusedReplacement);
  sync_to_disk(folder);
  discard(folder / kUnusedReplacement);
}

std::string describe_waiting_store(const fs::path& folder) {
  return fmt::format(
      "the store waits in {}, which a restart may delete. Free {} KiB on its own disk, and run `tunefarm "
      "repair`",
      fs::read_symlink(folder / kReplacement).string(),
      (bytes_below(folder / kReplacement, false) >> 10) + 16);
}

void link_or_copy(const fs::path& from, const fs::path& to) {
  if (link(from.c_str(), to.c_str()) == 0) return;
  fs::copy_file(from, to);
  give_to_owner(to);
  sync_to_disk(to);
}

}  // namespace tunefarm::store_files
