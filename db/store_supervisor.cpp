#include "db/store_supervisor.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/ownership.h"
#include "db/files/append_only.h"
#include "db/files/inspection.h"
#include "db/files/seal.h"
#include "db/server_program.h"

namespace tunefarm {
namespace {

constexpr const char* kHere = ".";

wire::Seal read_seal() {
  return store_files::parse_seal(store_files::read_if_present(store_files::kSeal).value_or(""))
      .value_or(wire::Seal());
}

// Keeps the seal up to date with the files in the working folder. It is thread-safe.
class SealKeeper {
 public:
  // Extends the seal over what the running server has written since the last call.
  void follow_server() {
    attempt([&] {
      std::optional<wire::Seal> extended = store_files::extended_seal(kHere, seal_);
      if (extended && !has_grown(*extended)) return;
      // A server truncates a write that fails. Once it has answered, the bytes that were read are permanent.
      server_.run({"PING"});
      if (!extended) return note_mismatch();
      mismatches_ = 0;
      extended->set_writing_folder_id(FolderId::of(kHere).text());
      keep(*extended);
    });
  }

  // Repairs damaged files before the server stops, which is the last chance to rewrite them from its memory.
  void prepare_end() {
    attempt([] { repair(); });
  }

  // Writes the final seal, after the server has exited.
  void close() {
    attempt([&] {
      const std::optional<wire::Seal> extended = store_files::extended_seal(kHere, seal_);
      if (!extended) return;
      const wire::Seal on_disk = read_seal();
      if (extended->SerializeAsString() != on_disk.SerializeAsString()) keep(*extended);
    });
  }

 private:
  // Runs a step under the mutex, and only logs its errors: a full disk or a server that has just died must
  // not end the supervisor. The seal then stays as it was.
  void attempt(const std::function<void()>& step) {
    const std::scoped_lock lock(mutex_);
    try {
      step();
    } catch (const std::runtime_error& error) {
      spdlog::debug("{}", error.what());
    }
  }

  [[nodiscard]] bool has_grown(wire::Seal extended) const {
    extended.set_writing_folder_id(seal_.writing_folder_id());
    return extended.SerializeAsString() != seal_.SerializeAsString();
  }

  void keep(const wire::Seal& seal) {
    store_files::write_seal(kHere, seal);
    seal_ = seal;
  }

  // Counts a mismatch between the seal and the files, and tries one repair if it persists. A rewrite, or an
  // `rm -r` that is under way, causes a mismatch only for a moment.
  void note_mismatch() {
    constexpr int kLastingMismatches = 5;
    if (++mismatches_ == kLastingMismatches) repair();
  }

  static void repair() {
    if (const std::optional<std::filesystem::path> kept = rewrite_if_damaged(kHere))
      spdlog::warn("the files were damaged, and were written anew; the damaged ones are in {}",
                   kept->string());
  }

  std::mutex mutex_;  // guards all below
  wire::Seal seal_ = read_seal();
  Redis server_{{.socket_path = ServerProgram::kSocket}};
  int mismatches_ = 0;
};

void follow_until_stopped(const std::stop_token& stop, SealKeeper& keeper, pid_t server) {
  constexpr auto kSealInterval = std::chrono::milliseconds(100);
  std::mutex mutex;
  std::condition_variable_any sleeper;
  std::unique_lock lock(mutex);
  while (!sleeper.wait_for(lock, stop, kSealInterval, [&] { return stop.stop_requested(); })) {
    if (stop_signal() != 0) kill(server, SIGTERM);
    keeper.follow_server();
  }
}

}  // namespace

int supervise_server(const std::filesystem::path& server_program) {
  const File log(kServerLog, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  dup2(log.fd(), STDERR_FILENO);
  catch_stop_signals();  // so that the seal is closed when a service manager ends all processes at once
  SealKeeper keeper;
  ChildOptions options = ServerProgram{server_program}.options();
  options.output = log.fd();
  options.channel = kChannelFd;  // so that no second server starts while this one lives
  options.orphan_signal = SIGTERM;
  Child server(options);

  // The exclusive lock is granted once the last user has gone, and the server is then stopped.
  const File users(kUsersLock, O_RDONLY | O_CREAT);
  std::thread([&, pid = server.pid()] {
    users.lock(LOCK_EX);
    keeper.prepare_end();
    kill(pid, SIGTERM);
  }).detach();
  {
    const std::jthread follower(follow_until_stopped, std::ref(keeper), server.pid());
    server.wait_for_end();
  }
  keeper.close();
  _exit(0);
}

std::optional<std::filesystem::path> rewrite_if_damaged(const std::filesystem::path& folder) {
  if (store_files::Inspection::of(folder).damage.empty()) return std::nullopt;
  std::filesystem::path kept = store_files::keep_evidence(folder);
  create_folders_for_owner(folder / store_files::kFilesFolder);
  const File opened(folder, O_RDONLY | O_DIRECTORY);
  if (!rewrite_files(socket_in(opened, folder)))
    throw StoreError("the server could not write the store anew; " + (folder / kServerLog).string() +
                     " says why");
  // The old seal may be the damaged file. The supervisor makes the next one.
  store_files::write_seal(folder, {});
  return kept;
}

}  // namespace tunefarm
