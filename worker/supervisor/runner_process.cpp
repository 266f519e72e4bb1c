#include "worker/supervisor/runner_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "backends/registry.h"
#include "common/text.h"
#include "worker/sandbox/allowance.h"
#include "worker/supervisor/device_lock.h"

namespace tunefarm {
namespace {

// Returns the settings that tell each back end's driver where to write. In a sandbox a driver has no lasting
// cache, as one problem could spoil that for the next.
std::vector<std::string> driver_environment(const DeviceSpec& spec, const RunnerFolders& folders) {
  std::vector<std::string> settings;
  for (const std::string& name : backend_names()) {
    const auto caches =
        name == spec.id.backend && !spec.sandbox ? std::optional(folders.caches) : std::nullopt;
    std::ranges::move(backend_called(name).prepare_driver_folders(folders.scratch, caches),
                      std::back_inserter(settings));
  }
  return settings;
}

// Returns how a runner is started. The device on its command line only labels it in a list of processes. It
// is denied the variables that hold the store's password, the path of a key and the folder of the locks.
ChildOptions options_of_runner(const DeviceSpec& spec, const std::optional<RunnerFolders>& folders) {
  return {.arguments = {"tunefarm", "runner", "--device=" + spec.id.text},
          .environment = folders ? driver_environment(spec, *folders) : std::vector<std::string>(),
          .withheld_variables = {"TUNEFARM_REDIS", "TUNEFARM_INVITATION", DeviceLock::kFolderVariable}};
}

// A runner that stops in the middle of a message then counts as dead, and cannot hold up its supervisor.
void limit_waiting_on(const File& channel) {
  constexpr timeval kPatience{.tv_sec = 5};
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    if (setsockopt(channel.fd(), SOL_SOCKET, direction, &kPatience, sizeof kPatience) != 0)
      throw_errno("cannot connect to a runner");
  }
}

}  // namespace

RunnerProcess::RunnerProcess(const DeviceSpec& spec, const std::optional<RunnerFolders>& folders)
    : keeps_log_(spec.sandbox && spec.sandbox->reports_denials),
      errors_(memfd_create("runner-errors", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (errors_.fd() < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot connect to a runner");
  }
  channel_ = File(ends[0]);
  const File theirs(ends[1]);
  limit_waiting_on(channel_);
  fcntl(errors_.fd(), F_SETFL, O_APPEND);

  ChildOptions options = options_of_runner(spec, folders);
  options.errors = errors_.fd();
  options.channel = theirs.fd();
  wire::ToRunner first;
  wire::ToRunner::Setup& setup = *first.mutable_setup() = to_wire(spec);
  if (folders) setup.set_scratch_folder(folders->scratch.string());
  if (spec.sandbox) {
    Allowance allowance = allowance_of(spec, folders.value().scratch, folders->problem);
    std::ranges::move(allowance.settings, std::back_inserter(options.environment));
    std::ranges::move(allowance.withheld_variables, std::back_inserter(options.withheld_variables));
    *setup.mutable_confinement() = std::move(allowance.confinement);
  }

  child_.emplace(options);
  write_message(fd(), first);
}

bool RunnerProcess::has_message(double wait_seconds) const {
  pollfd item{fd(), POLLIN, 0};
  return poll(&item, 1, static_cast<int>(wait_seconds * 1000)) > 0;
}

std::optional<Received<wire::FromRunner>> RunnerProcess::receive() const { return read_from_runner(fd()); }

void RunnerProcess::send(wire::ToRunner::Work work) {
  if (!keeps_log_ && ftruncate(errors_.fd(), 0) != 0) throw_errno("cannot clear a runner's log");
  wire::ToRunner message;
  *message.mutable_work() = std::move(work);
  write_message(fd(), message);  // A dead runner shows in receive().
}

int RunnerProcess::end() { return child_->kill(); }

std::string RunnerProcess::last_words() const {
  constexpr off_t kMaxBytes = 2000;
  const off_t size = lseek(errors_.fd(), 0, SEEK_END);
  std::string text(static_cast<size_t>(std::min(size, kMaxBytes)), '\0');
  if (pread(errors_.fd(), text.data(), text.size(), size - static_cast<off_t>(text.size())) < 0) return "";
  return std::string(trimmed(text));
}

}  // namespace tunefarm
