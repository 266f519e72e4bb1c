#include "db/offline_store.h"

#include <fcntl.h>

#include <thread>

#include "db/files/append_only.h"
#include "db/files/replacement.h"
#include "db/private_server.h"
#include "db/server_program.h"

namespace tunefarm {
namespace {

// Pings the folder's server, or with `stops_it` shuts it down. Returns whether a server answered and is still
// running. A shutdown is safe, as every acknowledged write is already on disk.
bool reach_server(const std::filesystem::path& folder, bool stops_it) {
  const File opened(folder, O_RDONLY | O_DIRECTORY);
  try {
    Redis(socket_in(opened, folder)).run({stops_it ? "SHUTDOWN" : "PING"});
    return !stops_it;
  } catch (const StoreError&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<OfflineStore> OfflineStore::open(const std::filesystem::path& data_dir, Damage damage,
                                                 bool stops_server) {
  const std::filesystem::path folder = server_folder_in(data_dir);
  prepare_for_writing(folder);
  // If the lock is held and no server answers, its holder is a server that is starting or stopping, or
  // another offline command, so wait.
  for (; stop_signal() == 0; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (std::optional<File> lock = try_server_lock(folder)) {
      store_files::Inspection files = store_files::Inspection::of(folder);
      if (damage == Damage::kRefuse) files.require_sound();
      return std::make_unique<OfflineStore>(std::move(*lock), std::move(files));
    }
    if (reach_server(folder, stops_server)) return nullptr;
  }
  throw StoreError("interrupted; nothing was changed");
}

OfflineStore::OfflineStore(File server_lock, store_files::Inspection files)
    : server_lock_(std::move(server_lock)), files_(std::move(files)), snapshot_(files_) {}

std::optional<std::filesystem::path> OfflineStore::save(bool keeps_old_files) {
  keeps_old_files = keeps_old_files || !files_.damage.empty() || files_.doubt;
  std::optional<std::filesystem::path> kept;
  if (keeps_old_files) kept = store_files::keep_evidence(files_.folder);
  files_.parts.clear();  // a deleted file frees no space while it is open
  try {
    store_files::replace_store(files_.folder, address());
  } catch (const StoreError&) {
    if (kept && !store_files::pending_replacement(files_.folder)) std::filesystem::remove_all(*kept);
    throw;
  }
  return kept;
}

uint64_t bytes_on_disk(const std::filesystem::path& data_dir) {
  uint64_t bytes = 0;
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::directory_iterator(server_folder_in(data_dir) / store_files::kFilesFolder, missing)) {
    const uintmax_t size = entry.file_size(missing);
    if (!missing) bytes += size;
  }
  return bytes;
}

}  // namespace tunefarm
