#include "db/private_server.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "common/ownership.h"
#include "db/files/append_only.h"
#include "db/files/replacement.h"
#include "db/files/seal.h"
#include "db/server_program.h"
#include "db/snapshot_server.h"
#include "db/store_supervisor.h"

namespace tunefarm {
namespace {

constexpr auto kPollInterval = std::chrono::milliseconds(3);
constexpr uintmax_t kRoomToStartBytes = 256 << 10;
constexpr uintmax_t kRoomToWorkBytes = 1 << 20;
constexpr const char* kFullDisk = "; its disk is full, and `tunefarm prune` makes room";

bool lacks_room(const std::filesystem::path& folder, uintmax_t bytes) {
  std::error_code unknown;
  return std::filesystem::space(folder, unknown).available < bytes;
}

// Returns a hint to append to an error if the disk is nearly full. A server that cannot write its append-only
// file exits without telling its clients why.
std::string disk_trouble(const std::filesystem::path& folder) {
  return lacks_room(folder, kRoomToWorkBytes) ? kFullDisk : "";
}

File open_lock(const std::filesystem::path& path) {
  File lock(path, O_RDONLY | O_CREAT | O_NOFOLLOW);
  give_to_owner(path);
  return lock;
}

// Returns whether any command is using the server. Users hold the lock shared, whereas a supervisor that is
// stopping its server holds it exclusively.
bool has_users(const std::filesystem::path& folder) {
  const File users(folder / kUsersLock, O_RDONLY);
  return users.lock(LOCK_SH | LOCK_NB) && !users.lock(LOCK_EX | LOCK_NB);
}

// Prepares the folder's files so that any supported server can load them. If they are damaged, throws before
// changing them.
void make_loadable(const std::filesystem::path& folder) {
  store_files::Inspection files = store_files::Inspection::of(folder);
  files.require_sound();
  const bool was_replaced = store_files::pending_replacement(folder).has_value();
  store_files::finish_replacement(folder);
  if (was_replaced) return;

  for (const std::string& warning : files.warnings()) spdlog::warn("{}", warning);
  if (files.doubt) store_files::keep_evidence(folder, store_files::Keeping::kCopies);
  if (files.needs_conversion) {
    const SnapshotServer snapshot(files);
    files.parts.clear();  // a deleted file frees no space while it is open
    return store_files::replace_store(folder, snapshot.address());
  }
  if (files.has_torn_end)
    std::filesystem::resize_file(files.parts.back().path, files.parts.back().sound.back().end);
  if (files.doubt || files.parts.empty()) store_files::write_seal(folder, {});
}

}  // namespace

std::filesystem::path server_folder_in(const std::filesystem::path& data_dir) {
  return std::filesystem::absolute(data_dir) / "redis";
}

void prepare_for_writing(const std::filesystem::path& folder) {
  if (const std::optional<Account> owner = other_owner_of(folder); owner && !can_act_for_others()) {
    throw StoreUnusable(fmt::format(
        "{} belongs to user {}, whom files of root's would lock out; run this command as that user",
        folder.string(), owner->user));
  }
  try {
    create_folders_for_owner(folder);
    if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0) throw_errno(folder);
    give_to_owner(folder);
    if (std::filesystem::status(folder).permissions() != std::filesystem::perms::owner_all)
      std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
  } catch (const std::system_error& error) {
    throw StoreUnusable(
        fmt::format("cannot write to the store in {}: {}", folder.string(), error.code().message()));
  }
}

std::optional<File> try_server_lock(const std::filesystem::path& folder) {
  File lock = open_lock(folder / kServerLock);
  return lock.lock(LOCK_EX | LOCK_NB) ? std::optional(std::move(lock)) : std::nullopt;
}

PrivateServer::PrivateServer(const std::filesystem::path& data_dir, std::string executable)
    : folder_(server_folder_in(data_dir)), executable_(std::move(executable)) {
  if (!is_running(data_dir)) prepare_for_writing(folder_);
  folder_file_ = File(folder_, O_RDONLY | O_DIRECTORY);
  share_ = open_lock(folder_ / kUsersLock);
  share_.lock(LOCK_SH);  // waits while a supervisor is ending the server
}

PrivateServer::~PrivateServer() {
  try {
    if (!share_.lock(LOCK_EX | LOCK_NB)) return;
    share_ = File();
    const double deadline = steady_seconds() + 2;
    const File server_lock(folder_ / kServerLock, O_RDONLY);
    for (; !server_lock.lock(LOCK_SH | LOCK_NB) && steady_seconds() < deadline;
         std::this_thread::sleep_for(kPollInterval)) {
      if (has_users(folder_)) return;
    }
    if (supervisor_) supervisor_->wait(deadline - steady_seconds());
  } catch (const std::system_error&) {
    // The folder is gone; the supervisor still ends the server.
  }
}

bool PrivateServer::is_running(const std::filesystem::path& data_dir) {
  const std::filesystem::path folder = server_folder_in(data_dir);
  try {
    const File opened(folder, O_RDONLY | O_DIRECTORY);
    Redis(socket_in(opened, folder)).run({"PING"});
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool PrivateServer::has_room(const std::filesystem::path& data_dir) {
  return !lacks_room(server_folder_in(data_dir), kRoomToWorkBytes);
}

RedisAddress PrivateServer::address() const {
  RedisAddress address = socket_in(folder_file_, folder_ / ServerProgram::kSocket);
  address.prepare = [this] { ensure_running(); };
  address.diagnose = [this] { return disk_trouble(folder_); };
  address.confirm = [this] { require_files(); };
  return address;
}

// Throws StoreDamaged if the store's files were deleted. The server would not notice: it goes on writing to
// deleted files, and acknowledges those writes.
void PrivateServer::require_files() const {
  const auto has = [&](const char* path) { return faccessat(folder_file_.fd(), path, F_OK, 0) == 0; };
  if (has(store_files::kManifest)) return;
  if (has(kUsersLock)) {
    throw StoreDamaged(fmt::format(
        "files of the store in {} were deleted while it was in use; `tunefarm doctor` says what is left",
        folder_.string()));
  }
  throw StoreDamaged(fmt::format(
      "the store in {} was deleted while it was in use, and all its campaigns and profiles are lost. To go "
      "on, run `tunefarm restore BACKUP`, or start again with an empty store",
      folder_.string()));
}

void PrivateServer::start_supervisor(const File& server_lock) const {
  const ServerProgram program = ServerProgram::find();
  if (const std::optional<Account> owner = other_owner_of(folder_)) program.require_usable_by(*owner);
  if (lacks_room(folder_, kRoomToStartBytes))
    throw StoreError(
        fmt::format("the private Redis server in {} does not start{}", folder_.string(), kFullDisk));
  make_loadable(folder_);
  supervisor_.emplace(ChildOptions{.program = executable_,
                                   .arguments = {"tunefarm", "supervise-store", program.path},
                                   .errors = -1,
                                   .channel = server_lock.fd(),
                                   .orphan_signal = std::nullopt,
                                   .folder = folder_file_.fd(),
                                   .account = other_owner_of(folder_)});
}

// Polls until the server answers, and starts a supervisor whenever nobody holds the server's lock. The
// deadline is extended while the server is loading its files.
void PrivateServer::ensure_running() const {
  constexpr int kMaxStarts = 3;
  constexpr double kPatienceSeconds = 30;
  const std::scoped_lock lock(starting_);
  double deadline = steady_seconds() + kPatienceSeconds;
  for (int starts = 0;; std::this_thread::sleep_for(kPollInterval)) {
    try {
      Redis(socket_in(folder_file_, folder_ / ServerProgram::kSocket)).run({"PING"});
      has_connected_ = true;
      return;
    } catch (const StoreError& error) {
      if (std::string_view(error.what()).find("LOADING") != std::string_view::npos) {
        deadline = steady_seconds() + kPatienceSeconds;
      }
      if (steady_seconds() > deadline || received_stop_signal()) throw;
    }

    if (supervisor_ && !supervisor_->wait(0)) continue;
    if (faccessat(folder_file_.fd(), kUsersLock, F_OK, 0) != 0) require_files();
    if (!std::filesystem::exists(folder_))
      throw StoreUnusable(fmt::format("the store in {} was moved while it was in use", folder_.string()));
    const std::optional<File> server_lock = try_server_lock(folder_);
    if (!server_lock) continue;

    // An empty store must not take the place of the one that this command has been using.
    if (has_connected_ && !store_files::pending_replacement(folder_)) require_files();
    if (++starts > kMaxStarts) {
      throw StoreError(fmt::format("the private Redis server does not start{}. {} ends:\n{}",
                                   disk_trouble(folder_), (folder_ / kServerLog).string(),
                                   end_of_log(File(folder_ / kServerLog, O_RDONLY))));
    }
    start_supervisor(*server_lock);
    deadline = steady_seconds() + kPatienceSeconds;
  }
}

}  // namespace tunefarm
