#include "worker/sandbox/denials.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <set>
#include <thread>

#include "common/text.h"
#include "worker/sandbox/paths.h"
#include "worker/sandbox/system_call_filter.h"

namespace tunefarm {
namespace {

constexpr std::string_view kMark = "the sandbox denies ";
constexpr uint32_t kContinueCall = 1;  // SECCOMP_USER_NOTIF_FLAG_CONTINUE, which Linux 4.18 lacks

bool is_denied(const Confinement& confinement, const std::filesystem::path& path, bool writes) {
  const auto covers = [&](const google::protobuf::RepeatedPtrField<std::string>& roots) {
    return std::ranges::any_of(roots,
                               [&](const std::string& root) { return lies_in(path, real_path_of(root)); });
  };
  if (covers(confinement.writable()) || covers(confinement.changeable()) || covers(confinement.unlisted()))
    return false;
  return writes ||
         !(covers(confinement.readable()) || (is_directory(path) && covers(confinement.listable())));
}

// Returns the path that an openat() is denied, if it is one of this process with an absolute path.
std::optional<std::string> denial_of(const seccomp_notif& call, const Confinement& confinement) {
  if (access(fmt::format("/proc/self/task/{}", call.pid).c_str(), F_OK) != 0) return std::nullopt;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the caller waits, and shares our memory
  const char* path = reinterpret_cast<const char*>(call.data.args[1]);
  const bool writes = (call.data.args[2] & O_ACCMODE) != O_RDONLY;
  if (path == nullptr || *path != '/' || access(path, writes ? W_OK : R_OK) != 0) return std::nullopt;
  return is_denied(confinement, real_path_of(path), writes) ? std::optional(path) : std::nullopt;
}

[[noreturn]] void watch(int notifications, const Confinement& confinement) {
  seccomp_notif* call = nullptr;
  seccomp_notif_resp* response = nullptr;
  seccomp_notify_alloc(&call, &response);
  for (std::set<std::string> reported;;) {
    *call = {};
    if (seccomp_notify_receive(notifications, call) != 0) continue;
    if (const auto path = denial_of(*call, confinement); path && reported.insert(*path).second)
      fmt::print(stderr, "{}{}\n", kMark, *path);
    *response = {.id = call->id, .flags = kContinueCall};
    seccomp_notify_respond(notifications, response);
  }
}

}  // namespace

void report_denials(const Confinement& confinement) {
  // The watcher starts before the filter is loaded, so that its own calls are not reported to it.
  std::promise<int> notifications;
  std::thread([confinement, loaded = notifications.get_future()]() mutable {
    if (const int fd = loaded.get(); fd >= 0) watch(fd, confinement);
  }).detach();
  try {
    SystemCallFilter filter;
    filter.add(SCMP_ACT_NOTIFY, "openat");
    filter.load();
    notifications.set_value(filter.notifications());
  } catch (const std::system_error&) {
    notifications.set_value(-1);
  }
}

std::vector<std::string> denied_paths_in(std::string_view log) {
  std::vector<std::string> paths;
  for (const std::string_view line : split(log, '\n')) {
    if (line.starts_with(kMark)) paths.emplace_back(line.substr(kMark.size()));
  }
  return paths;
}

}  // namespace tunefarm
