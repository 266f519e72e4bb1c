// A keeper process stands between the runner and a program. It adopts the program's orphans and kills them
// all. It is in a session of its own, so that it can still do so when the runner is killed.
#include "worker/runner/devices/command/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/linux_calls.h"

namespace tunefarm::command {
namespace {

constexpr int kReportFd = 3;
constexpr int kProgramsChannelFd = 4;  // of the keeper, if the program has a channel

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
    reader = File(ends[0]);
    writer = File(ends[1]);
  }
  File reader;
  File writer;
};

File without_blocking(File file) {
  fcntl(file.fd(), F_SETFL, O_NONBLOCK);
  return file;
}

// Waits until the program ends, or SIGTERM says that it must. The program is left unreaped, so that the id of
// its process group is not reused.
void await_end_of(pid_t program, const sigset_t& signals) {
  while (sigwaitinfo(&signals, nullptr) != SIGTERM) {
    for (siginfo_t ended{}; waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;
         ended = {}) {
      if (ended.si_pid == program) return;
      waitpid(ended.si_pid, nullptr, 0);
    }
  }
}

// Kills and reaps all that the program has left behind, and that the keeper has adopted.
void kill_orphans() {
  for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped > 0) continue;
    for (const pid_t child : children_of(getpid())) kill(child, SIGKILL);
    waitpid(-1, nullptr, 0);
  }
}

// Runs the program on the keeper's own standard streams, and returns once nothing of it is left.
Process::Ending keep_program(const std::vector<std::string>& arguments, const std::filesystem::path& folder,
                             bool has_channel, const sigset_t& signals) {
  Process::Ending ending;
  try {
    const File working_folder(folder, O_PATH | O_DIRECTORY);
    const ChildOptions options{.program = arguments.at(0),
                               .arguments = arguments,
                               .output = STDOUT_FILENO,
                               .channel = has_channel ? kProgramsChannelFd : -1,
                               .folder = working_folder.fd(),
                               .environment = {"TMPDIR=" + folder.string(), "PWD=" + folder.string()},
                               .input = STDIN_FILENO};
    const double began_at = steady_seconds();
    Child program(options);
    close(STDIN_FILENO);
    await_end_of(program.pid(), signals);
    ending.seconds = steady_seconds() - began_at;
    ending.status = program.kill();
  } catch (const std::system_error& error) {
    ending.start_error = error.code().value();
  }
  kill_orphans();
  return ending;
}

// The keeper's main function. `descriptors` become its standard streams and kReportFd, on which it reports
// how the program ended.
[[noreturn]] void become_keeper(const std::vector<std::string>& arguments,
                                const std::filesystem::path& folder, pid_t runner,
                                std::array<int, kReportFd + 1> descriptors, int channel) noexcept {
  setsid();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != runner) _exit(1);

  // The keeper must not keep the runner's channel open, or the supervisor would not see the runner die.
  for (size_t target = 0; target < descriptors.size(); ++target)
    dup2(descriptors[target], static_cast<int>(target));
  const bool has_channel = channel >= 0;
  if (has_channel) dup2(channel, kProgramsChannelFd);
  close_descriptors_from((has_channel ? kProgramsChannelFd : kReportFd) + 1, Closing::kNow);
  for (const int own : {kReportFd, kProgramsChannelFd}) fcntl(own, F_SETFD, FD_CLOEXEC);

  const Process::Ending ending = keep_program(arguments, folder, has_channel, signals);
  _exit(write(kReportFd, &ending, sizeof ending) < 0 ? 1 : 0);
}

// Appends what the pipe has to `text`, and closes the pipe at its end. Returns false if nothing was read.
bool read_some(File& pipe, std::string& text) {
  std::array<char, 1 << 16> block{};
  const ssize_t count = read(pipe.fd(), block.data(), block.size());
  if (count == 0) pipe = File();
  if (count > 0) text.append(block.data(), static_cast<size_t>(count));
  return count > 0;
}

}  // namespace

Process::Process(const std::vector<std::string>& arguments, const std::filesystem::path& folder,
                 int channel) {
  Pipe input;
  Pipe output;
  Pipe errors;
  Pipe report;
  const pid_t runner = getpid();
  keeper_ = fork();
  if (keeper_ < 0) throw_errno("cannot start " + arguments.at(0));
  if (keeper_ == 0) {
    become_keeper(arguments, folder, runner,
                  {input.reader.fd(), output.writer.fd(), errors.writer.fd(), report.writer.fd()}, channel);
  }
  input_ = without_blocking(std::move(input.writer));
  output_pipe_ = without_blocking(std::move(output.reader));
  error_pipe_ = without_blocking(std::move(errors.reader));
  report_ = std::move(report.reader);
}

Process::~Process() {
  kill(keeper_, SIGTERM);
  TEMP_FAILURE_RETRY(waitpid(keeper_, nullptr, 0));
}

void Process::send(std::string request, bool is_last) {
  unsent_ = std::move(request);
  closes_input_ = is_last;
  if (!is_last) read_some(output_pipe_, output_);  // a late line answers nothing
  output_.clear();
  errors_.clear();
  feed();
}

// Writes as much of the request as the pipe takes. A program need not read it, so an error discards the rest.
void Process::feed() {
  const ssize_t count = write(input_.fd(), unsent_.data(), unsent_.size());
  unsent_.erase(0, count >= 0 ? static_cast<size_t>(count) : errno == EAGAIN ? 0 : unsent_.size());
  if (unsent_.empty() && closes_input_) input_ = File();
}

Process::Event Process::await(double seconds, bool wants_line) {
  constexpr double kLongestPollMs = 60'000;
  const double deadline = steady_seconds() + seconds;
  for (size_t searched = 0;;) {
    const double wait_ms = std::clamp(std::ceil(1000 * (deadline - steady_seconds())), 0.0, kLongestPollMs);
    std::array<pollfd, 4> items{{{output_pipe_.fd(), POLLIN, 0},
                                 {error_pipe_.fd(), POLLIN, 0},
                                 {report_.fd(), POLLIN, 0},
                                 {unsent_.empty() ? -1 : input_.fd(), POLLOUT, 0}}};
    poll(items.data(), items.size(), static_cast<int>(wait_ms));

    if (items[3].revents != 0) feed();
    const bool had_output = read_some(output_pipe_, output_);
    const bool had_errors = read_some(error_pipe_, errors_);
    if (output_.size() + errors_.size() > kMaxOutputBytes) return Event::kFlood;
    if (wants_line && output_.find('\n', std::exchange(searched, output_.size())) != std::string::npos)
      return Event::kLine;

    // The end is reported only once both pipes are drained.
    if (items[2].revents != 0 && !had_output && !had_errors) {
      if (read(report_.fd(), &ending_, sizeof ending_) <= 0) ending_.status = SIGKILL;
      return Event::kEnd;
    }
    if (steady_seconds() >= deadline) return Event::kTimeUp;
  }
}

}  // namespace tunefarm::command
