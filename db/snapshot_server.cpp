#include "db/snapshot_server.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "common/hash.h"
#include "common/ownership.h"
#include "db/files/append_only.h"
#include "db/server_program.h"

namespace tunefarm {
namespace {

using store_files::Inspection;

constexpr std::string_view kStartPrefix = "tunefarm-start-";

// A temporary folder that holds the server's socket and manifest while it starts.
class StartFolder {
 public:
  // Shared memory is tried first, because the disk may be full.
  StartFolder() {
    std::error_code missing;
    for (const std::filesystem::path& parent :
         {std::filesystem::path("/dev/shm"), std::filesystem::temp_directory_path(missing)}) {
      if (try_in(parent)) return;
    }
    throw StoreUnusable("reading the store needs 4 KiB in /dev/shm or TMPDIR, and neither takes them");
  }
  StartFolder(const StartFolder&) = delete;
  StartFolder& operator=(const StartFolder&) = delete;
  ~StartFolder() { remove(path); }

  std::filesystem::path path;
  File opened;  // holds a lock, which shows that the folder is in use

 private:
  static void remove(const std::filesystem::path& folder) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  // Removes the start folders of commands that were killed while they loaded a store.
  static void remove_abandoned(const std::filesystem::path& parent) {
    const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::seconds(10);
    for (const auto& entry : std::filesystem::directory_iterator(parent)) {
      if (!entry.path().filename().string().starts_with(kStartPrefix)) continue;
      std::error_code gone;
      const File other(open(entry.path().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
      if (other.fd() >= 0 && entry.last_write_time(gone) < long_ago && other.lock(LOCK_EX | LOCK_NB))
        remove(entry.path());
    }
  }

  bool try_in(const std::filesystem::path& parent) {
    path = parent / (std::string(kStartPrefix) + random_token());
    try {
      remove_abandoned(parent);
      if (mkdir(path.c_str(), S_IRWXU) != 0) return false;
      opened = File(path, O_RDONLY | O_DIRECTORY);
      opened.lock(LOCK_EX);
      std::filesystem::create_symlink(fmt::format("/proc/self/fd/{}", kChannelFd),
                                      store_files::begin_single_file(path));
      return true;
    } catch (const std::system_error&) {
      remove(path);
      return false;
    }
  }
};

// Concatenates the intact ranges of the store's files into a file in memory, which the server loads as one
// append-only file.
File sound_parts_in_memory(const Inspection& files) {
  constexpr uint64_t kBlockBytes = 1 << 20;
  File memory(memfd_create("store", MFD_CLOEXEC));
  for (const Inspection::Part& part : files.parts) {
    for (const auto& [first, end, hash] : part.sound) {
      const uint64_t stride = hash ? end - first : kBlockBytes;
      for (uint64_t at = first; at < end; at += stride) {
        const std::string bytes = read_part(part.file, at, std::min(stride, end - at));
        // Check the bytes again, because a `prune` on a full disk overwrites the file in place.
        if (bytes.size() < std::min(stride, end - at) || (hash && hash_of(bytes) != *hash))
          throw StoreError(
              fmt::format("the store in {} changed while it was read; try again", files.folder.string()));
        write_all(memory, bytes, "the store to memory");
      }
    }
  }
  return memory;
}

// Waits until the server has loaded its file, then turns its persistence off. Returns false if the server
// exits instead.
bool wait_until_loaded(Child& server, const RedisAddress& address) {
  for (; !server.wait(0); std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    try {
      // PING fails while the server is loading.
      Redis redis(address);
      redis.run({"PING"});
      redis.run({"CONFIG", "SET", "appendonly", "no"});
      return true;
    } catch (const StoreError&) {
      if (received_stop_signal()) throw;
    }
  }
  return false;
}

[[noreturn]] void explain_failed_load(const Inspection& files, const ServerProgram& program,
                                      const File& log) {
  const std::string other_format = files.dump_writer && *files.dump_writer != program.name
                                       ? fmt::format(
                                             "{0} wrote it in a format of its own: run `tunefarm repair` "
                                             "once with {0} first on PATH, and every "
                                             "supported server can read it. ",
                                             *files.dump_writer)
                                       : "";
  throw StoreUnusable(
      fmt::format("{} cannot load the store in {}, which was left as it is. {}If it is damaged, move that "
                  "folder away and "
                  "run `tunefarm restore BACKUP`. The server's log ends:\n{}",
                  program.name, files.folder.string(), other_format, end_of_log(log)));
}

}  // namespace

SnapshotServer::SnapshotServer(const Inspection& files) {
  const ServerProgram program = ServerProgram::find();
  const std::optional<Account> owner = can_act_for_others() ? other_owner_of(files.folder) : std::nullopt;
  if (owner) program.require_usable_by(*owner);
  const File contents = sound_parts_in_memory(files);
  const StartFolder start;

  // The files are commands that the server executes, so root loads another user's files as that user.
  if (owner) {
    if (chown(start.path.c_str(), owner->user, owner->group) != 0) throw_errno("cannot give a folder away");
    give_to_owner(start.path / store_files::kFilesFolder);
  }
  const File log(memfd_create("log", MFD_CLOEXEC));
  ChildOptions options = program.options();
  options.output = options.errors = log.fd();
  options.channel = contents.fd();
  options.folder = start.opened.fd();
  options.account = owner;
  if (!wait_until_loaded(server_.emplace(options), socket_in(start.opened, files.folder)))
    explain_failed_load(files, program, log);

  // The socket can be reached through this descriptor after its folder has gone, so a kill leaves nothing.
  socket_ = File(start.path / ServerProgram::kSocket, O_PATH);
  address_ = {.socket_path = fmt::format("/proc/self/fd/{}", socket_.fd()), .label = files.folder};
  if (ftruncate(contents.fd(), 0) != 0) throw_errno("cannot free memory");
}

}  // namespace tunefarm
