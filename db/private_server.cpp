#include "db/private_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "common/text.h"

namespace tunefarm {
namespace {

// Each command holds the first lock shared; the supervisor and its server hold the second.
constexpr const char* kUsersLock = "users.lock";
constexpr const char* kServerLock = "server.lock";
constexpr const char* kSocket = "redis.sock";
constexpr const char* kLog = "redis.log";
constexpr auto kPollInterval = std::chrono::milliseconds(3);

bool has_supervisor(const std::filesystem::path& folder) {
  return !File(folder / kServerLock, O_RDONLY | O_CREAT).lock(LOCK_SH | LOCK_NB);
}

// A server that cannot write its log of commands exits without a word to its clients.
std::string disk_trouble(const std::filesystem::path& folder) {
  constexpr uintmax_t kLeastBytes = 1 << 20;
  std::error_code unknown;
  return std::filesystem::space(folder, unknown).available < kLeastBytes ? "; its disk is full" : "";
}

std::string log_tail(const std::filesystem::path& folder) {
  constexpr size_t kMostLogBytes = 1 << 20;
  constexpr size_t kShownBytes = 600;
  if (!std::filesystem::exists(folder / kLog)) return "";
  std::string log(trimmed(read_file(folder / kLog, kMostLogBytes)));
  return log.size() > kShownBytes ? log.substr(log.find('\n', log.size() - kShownBytes) + 1) : log;
}

}  // namespace

PrivateServer::PrivateServer(const std::filesystem::path& data_dir, std::string executable)
    : folder_(std::filesystem::absolute(data_dir) / "redis"), executable_(std::move(executable)) {
  std::filesystem::create_directories(folder_);
  std::filesystem::permissions(folder_, std::filesystem::perms::owner_all);
  folder_file_ = File(folder_, O_RDONLY | O_DIRECTORY);
  share_ = File(folder_ / kUsersLock, O_RDONLY | O_CREAT);
  share_.lock(LOCK_SH);  // waits while a supervisor is ending the server
}

PrivateServer::~PrivateServer() {
  try {
    if (!share_.lock(LOCK_EX | LOCK_NB)) return;
    share_ = File();
    const double deadline = steady_seconds() + 2;
    while (has_supervisor(folder_) && steady_seconds() < deadline) std::this_thread::sleep_for(kPollInterval);
    if (supervisor_) supervisor_->wait(deadline - steady_seconds());
  } catch (const std::system_error&) {
    // The folder is gone; the supervisor still ends the server.
  }
}

RedisAddress PrivateServer::socket_address() const {
  RedisAddress address;
  // Through the folder's descriptor, because a socket's path holds only 107 bytes.
  address.socket_path = fmt::format("/proc/self/fd/{}/{}", folder_file_.fd(), kSocket);
  address.label = folder_ / kSocket;
  return address;
}

RedisAddress PrivateServer::address() const {
  RedisAddress address = socket_address();
  address.prepare = [this] { ensure_running(); };
  address.diagnose = [this] { return disk_trouble(folder_); };
  return address;
}

void PrivateServer::ensure_running() const {
  constexpr int kMostStarts = 3;
  constexpr double kPatienceSeconds = 30;
  const std::scoped_lock lock(starting_);
  double deadline = steady_seconds() + kPatienceSeconds;
  for (int starts = 0;; std::this_thread::sleep_for(kPollInterval)) {
    try {
      Redis(socket_address()).run({"PING"});
      return;
    } catch (const StoreError& error) {
      if (std::string_view(error.what()).find("LOADING") != std::string_view::npos) {
        deadline = steady_seconds() + kPatienceSeconds;
      }
      if (steady_seconds() > deadline || stop_signal() != 0) throw;
    }
    if ((supervisor_ && !supervisor_->wait(0)) || has_supervisor(folder_)) continue;
    if (++starts > kMostStarts) {
      throw StoreError(fmt::format("the private Redis server does not start{}. {} ends:\n{}",
                                   disk_trouble(folder_), (folder_ / kLog).string(), log_tail(folder_)));
    }
    supervisor_.emplace(ChildOptions{.program = executable_,
                                     .arguments = {"tunefarm", "supervise-store", folder_},
                                     .errors = -1,
                                     .orphan_signal = 0});
  }
}

int supervise_server(const std::filesystem::path& folder) {
  std::filesystem::current_path(folder);
  const File server_lock(kServerLock, O_RDONLY | O_CREAT);
  // has_supervisor() holds the lock for an instant, so one refusal does not prove that there is another.
  for (int tries = 0; !server_lock.lock(LOCK_EX | LOCK_NB); std::this_thread::sleep_for(kPollInterval)) {
    if (++tries > 5) return 0;
  }
  const File log(kLog, O_WRONLY | O_CREAT | O_TRUNC);
  dup2(log.fd(), STDERR_FILENO);
  Child server(
      {.program = "redis-server",
       .arguments = {"redis-server", "--port", "0", "--unixsocket", kSocket, "--unixsocketperm", "700",
                     "--appendonly", "yes", "--appendfsync", "always", "--save", "", "--hz", "50"},
       .output = log.fd(),
       .channel = server_lock.fd(),  // so that no second server starts while this one lives
       .orphan_signal = SIGTERM});
  const File users(kUsersLock, O_RDONLY | O_CREAT);
  std::thread([&users, pid = server.pid()] {
    users.lock(LOCK_EX);
    kill(pid, SIGTERM);
  }).detach();
  server.wait_for_end();
  _exit(0);
}

}  // namespace tunefarm
