#include "db/server_program.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <regex>
#include <thread>

#include "common/text.h"

namespace tunefarm {
namespace {

constexpr const char* kWhatIsNeeded = "Redis 7 or later, or Valkey";

std::optional<std::filesystem::path> find_on_path(const char* name) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    if (access(path.c_str(), X_OK) == 0) return std::filesystem::absolute(path);
  }
  return std::nullopt;
}

std::optional<std::filesystem::path> find_packed() {
  // The link is read and not followed, because an upgrade may have deleted the file that is running.
  std::error_code is_no_link;
  std::filesystem::path program = std::filesystem::read_symlink(own_executable(), is_no_link);
  if (is_no_link) program = own_executable();
  program.replace_filename("tunefarm-redis");
  return access(program.c_str(), X_OK) == 0 ? std::optional(program) : std::nullopt;
}

std::string version_line_of(const std::filesystem::path& program) {
  constexpr size_t kMaxBytes = 200;
  const File output(memfd_create("version", MFD_CLOEXEC));
  Child(
      {.program = program, .arguments = {program, "--version"}, .output = output.fd(), .errors = output.fd()})
      .wait_for_end();
  return std::string(split(read_part(output, 0, kMaxBytes), '\n')[0]);
}

}  // namespace

ServerProgram ServerProgram::find() {
  constexpr int kOldestMajorVersion = 7;
  std::optional<std::filesystem::path> path = find_packed();
  if (!path) path = find_on_path("redis-server");
  if (!path) path = find_on_path("valkey-server");
  if (!path) {
    throw StoreUnusable(fmt::format(
        "the private store needs {}, and neither redis-server nor valkey-server is on PATH. Install one, "
        "which tunefarm starts by itself, or name a running server with --redis",
        kWhatIsNeeded));
  }

  // The first release of Valkey calls itself "Server".
  const std::string line = version_line_of(*path);
  std::smatch parts;
  const bool is_known = std::regex_search(
      line, parts, std::regex(R"(^(Redis server|Valkey server|Server) v=((\d{1,4})[.\d]*))"));
  const std::string name = is_known ? (parts[1] == "Redis server" ? "Redis " : "Valkey ") + parts[2].str()
                                    : "a program that answers --version with '" + line + "'";
  if (is_known && std::stoi(parts[3]) >= kOldestMajorVersion) return {*path, name};
  throw StoreUnusable(fmt::format(
      "{} is {}, but the private store needs {}; nothing was changed. Put such a server first on PATH",
      path->string(), name, kWhatIsNeeded));
}

void ServerProgram::require_usable_by(const Account& account) const try {
  Child({.program = path, .arguments = {path, "--version"}, .account = account}).wait_for_end();
} catch (const std::system_error& error) {
  throw StoreUnusable(
      fmt::format("the data folder belongs to user {0}, so its server runs as that user, who cannot run {1}: "
                  "{2}. Run this "
                  "command as user {0}, or put a server that everyone can run first on PATH",
                  account.user, path.string(), error.code().message()));
}

ChildOptions ServerProgram::options() const {
  return {.program = path,
          // Without the preamble the files hold only commands, and no dump in one server's own format.
          .arguments = {"redis-server", "--port", "0", "--unixsocket", kSocket, "--unixsocketperm", "700",
                        "--appendonly", "yes", "--appendfsync", "always", "--aof-use-rdb-preamble", "no",
                        "--save", "", "--hz", "50"},
          // Redis 8 does not start where the user's locale is not installed.
          .environment = {"LC_ALL=C"}};
}

RedisAddress socket_in(const File& folder, const std::string& label) {
  return {.socket_path = fmt::format("/proc/self/fd/{}/{}", folder.fd(), ServerProgram::kSocket),
          .label = label};
}

std::string end_of_log(const File& log) {
  constexpr uint64_t kShownBytes = 600;
  const uint64_t size = size_of(log);
  const std::string end = read_part(log, size - std::min(size, kShownBytes), kShownBytes);
  return std::string(trimmed(size > kShownBytes ? end.substr(end.find('\n') + 1) : end));
}

bool rewrite_files(const RedisAddress& server) {
  Redis redis(server);
  const auto state_when_idle = [&] {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      std::string state = redis.run({"INFO", "persistence"}).text;
      if (state.find("aof_rewrite_in_progress:0") != std::string::npos &&
          state.find("aof_rewrite_scheduled:0") != std::string::npos) {
        return state;
      }
    }
  };
  try {
    state_when_idle();
    redis.run({"BGREWRITEAOF"});
    return state_when_idle().find("aof_last_bgrewrite_status:ok") != std::string::npos;
  } catch (const StoreError&) {
    return false;
  }
}

}  // namespace tunefarm
