#include "db/snapshot_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

#include "common/ownership.h"
#include "db/files/append_only.h"
#include "db/server_program.h"

namespace tunefarm {
namespace {

using store_files::Inspection;

// Holds the server's socket and manifest while it starts. It lies in memory, as the disk may be full.
class StartFolder {
 public:
  StartFolder() {
    std::string name = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : std::filesystem::temp_directory_path();
    name += "/tunefarm-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw_errno("cannot make " + name);
    path = name;
  }
  StartFolder(const StartFolder&) = delete;
  StartFolder& operator=(const StartFolder&) = delete;
  ~StartFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path;
};

// The server loads this as one append-only file.
File sound_parts_in_memory(const Inspection& files) {
  constexpr uint64_t kBlockBytes = 1 << 20;
  File memory(memfd_create("store", MFD_CLOEXEC));
  for (const Inspection::Part& part : files.parts) {
    for (const auto& [first, end] : part.sound) {
      for (uint64_t at = first; at < end; at += kBlockBytes)
        write_all(memory, read_part(part.file, at, std::min(kBlockBytes, end - at)), "the store to memory");
    }
  }
  return memory;
}

// False where the server ends instead.
bool wait_until_loaded(Child& server, const RedisAddress& address) {
  for (; !server.wait(0); std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    try {
      // It answers no PING while it loads.
      Redis redis(address);
      redis.run({"PING"});
      redis.run({"CONFIG", "SET", "appendonly", "no"});
      return true;
    } catch (const StoreError&) {
      if (stop_signal() != 0) throw;
    }
  }
  return false;
}

[[noreturn]] void explain_failed_load(const Inspection& files, const ServerProgram& program,
                                      const File& log) {
  if (files.dump_writer && *files.dump_writer != program.name) {
    throw StoreUnusable(fmt::format(
        "{} wrote the store in {} in a format of its own, which {} cannot read; nothing was changed. Run "
        "`tunefarm repair` once with {} first on PATH, and every supported server can read it",
        *files.dump_writer, files.folder.string(), program.name, *files.dump_writer));
  }
  throw StoreUnusable(fmt::format(
      "{} cannot load the store in {}, which was left as it is. If it is damaged, move that folder away and "
      "run `tunefarm restore BACKUP`. The server's log ends:\n{}",
      program.name, files.folder.string(), end_of_log(log)));
}

}  // namespace

SnapshotServer::SnapshotServer(const Inspection& files) {
  const ServerProgram program = ServerProgram::find();
  const File contents = sound_parts_in_memory(files);
  const StartFolder start;
  std::filesystem::create_symlink(fmt::format("/proc/self/fd/{}", kChannelFd),
                                  store_files::begin_single_file(start.path));

  // The files are commands to the server, so root does not run another user's.
  const std::optional<Account> owner = other_owner_of(files.folder);
  if (owner) {
    if (chown(start.path.c_str(), owner->user, owner->group) != 0) throw_errno("cannot give a folder away");
    give_to_owner(start.path / store_files::kFilesFolder);
  }
  const File folder(start.path, O_RDONLY | O_DIRECTORY);
  const File log(memfd_create("log", MFD_CLOEXEC));
  ChildOptions options = program.options();
  options.output = options.errors = log.fd();
  options.channel = contents.fd();
  options.folder = folder.fd();
  options.account = owner;
  if (!wait_until_loaded(server_.emplace(options), socket_in(folder, files.folder)))
    explain_failed_load(files, program, log);

  // The socket can be reached through this descriptor after its folder has gone, so a kill leaves nothing.
  socket_ = File(start.path / ServerProgram::kSocket, O_PATH);
  address_ = {.socket_path = fmt::format("/proc/self/fd/{}", socket_.fd()), .label = files.folder};
  if (ftruncate(contents.fd(), 0) != 0) throw_errno("cannot free memory");
}

}  // namespace tunefarm
