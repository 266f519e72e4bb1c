#include "worker/runner_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "common/text.h"
#include "worker/channel.h"

namespace tunefarm {

RunnerProcess::RunnerProcess(const DeviceSpec& device, const std::filesystem::path& scratch_folder)
    : errors_(memfd_create("runner-errors", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (errors_.fd() < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot connect to a runner");
  }
  channel_ = File(ends[0]);
  const File theirs(ends[1]);
  fcntl(errors_.fd(), F_SETFL, O_APPEND);
  std::vector<std::string> arguments{"tunefarm", "runner"};
  std::ranges::move(device.flags(), std::back_inserter(arguments));
  if (!scratch_folder.empty()) arguments.push_back("--scratch=" + scratch_folder.string());
  child_.emplace(
      ChildOptions{.arguments = std::move(arguments), .errors = errors_.fd(), .channel = theirs.fd()});
}

bool RunnerProcess::has_message(double wait_seconds) const {
  pollfd item{fd(), POLLIN, 0};
  return poll(&item, 1, static_cast<int>(wait_seconds * 1000)) > 0;
}

std::optional<wire::FromRunner> RunnerProcess::receive() {
  wire::FromRunner message;
  return read_message(fd(), message) ? std::optional(std::move(message)) : std::nullopt;
}

void RunnerProcess::send(const wire::ToRunner& request) {
  if (ftruncate(errors_.fd(), 0) != 0) throw_errno("cannot clear a runner's log");
  write_message(fd(), request);  // a dead runner shows in receive()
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
