#include "common/system.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <random>
#include <system_error>
#include <thread>

#include "common/linux_calls.h"

namespace tunefarm {
namespace {

std::atomic<int> caught_signal{0};
std::atomic<int> caught_signal_fd{-1};

void note_signal(int number) {
  const int error = errno;
  caught_signal = number;
  eventfd_write(caught_signal_fd, 1);
  errno = error;
}

[[noreturn]] void report_failure(int report) {
  const int error = errno;
  _exit(write(report, &error, sizeof error) < 0 ? 126 : 127);
}

bool become(const Account& account) {
  return setgroups(0, nullptr) == 0 && setgid(account.group) == 0 && setuid(account.user) == 0;
}

// Returns the child's environment: its own settings, and those of our variables that it neither sets nor is
// denied.
std::vector<std::string> environment_of(const ChildOptions& options) {
  const auto name_of = [](std::string_view variable) { return variable.substr(0, variable.find('=')); };
  std::vector<std::string> all = options.environment;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view name = name_of(*next);
    const bool is_set = std::ranges::count(options.environment, name, name_of) > 0;
    const bool is_withheld = std::ranges::count(options.withheld_variables, name) > 0;
    if (!is_set && !is_withheld) all.emplace_back(*next);
  }
  return all;
}

std::vector<char*> c_array_of(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Sets up the child and executes its program. It runs between fork and exec, so it only makes system calls.
// The descriptor `report` receives errno on failure.
[[noreturn]] void become_child(const ChildOptions& options, char* const* argv, char* const* environment,
                               pid_t parent, int null, int report) {
  setsid();
  if (options.folder >= 0 && fchdir(options.folder) != 0) report_failure(report);
  // A change of user clears the orphan signal, so it comes first.
  if (options.account && !become(*options.account)) report_failure(report);

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, options.orphan_signal.value_or(0));
  if (getppid() != parent) _exit(1);

  // Each source descriptor is first duplicated above the targets, so that dup2() cannot overwrite one.
  constexpr int kSpareFd = kChannelFd + 1;
  report = fcntl(report, F_DUPFD_CLOEXEC, kSpareFd);
  std::array<int, 4> sources{options.input, options.output, options.errors, options.channel};
  for (int& source : sources) source = fcntl(source < 0 ? null : source, F_DUPFD_CLOEXEC, kSpareFd);
  for (size_t target = 0; target < sources.size(); ++target) dup2(sources[target], static_cast<int>(target));
  close_descriptors_from(options.channel < 0 ? kChannelFd : kSpareFd, Closing::kOnExec);

  execvpe(options.program.c_str(), argv, environment);
  report_failure(report);
}

}  // namespace

void throw_errno(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t unix_microseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

std::string random_token() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
}

File::File(const std::filesystem::path& path, int flags) : fd_(open(path.c_str(), flags | O_CLOEXEC, 0600)) {
  if (fd_ < 0) throw_errno("cannot open " + path.string());
}

File& File::operator=(File&& other) noexcept {
  const File old(std::exchange(fd_, std::exchange(other.fd_, -1)));
  return *this;
}

File::~File() {
  if (fd_ >= 0) close(fd_);
}

bool File::lock(int operation, const std::stop_token& stop) const {
  while (flock(fd_, operation) != 0) {
    if (errno == EWOULDBLOCK) return false;
    if (errno != EINTR || stop.stop_requested()) throw_errno("cannot lock a file");
  }
  return true;
}

std::string read_part(const File& file, uint64_t offset, size_t count) {
  std::string bytes(count, '\0');
  size_t done = 0;
  while (done < count) {
    const ssize_t more = TEMP_FAILURE_RETRY(
        pread(file.fd(), bytes.data() + done, count - done, static_cast<off_t>(offset + done)));
    if (more < 0) throw_errno("cannot read a file");
    if (more == 0) break;
    done += static_cast<size_t>(more);
  }
  bytes.resize(done);
  return bytes;
}

uint64_t size_of(const File& file) {
  struct stat status {};
  if (fstat(file.fd(), &status) != 0) throw_errno("cannot examine a file");
  return static_cast<uint64_t>(status.st_size);
}

void write_all(const File& file, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.fd(), bytes.data(), bytes.size()));
    if (written < 0) throw_errno("cannot write " + name);
    bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void sync_to_disk(const std::filesystem::path& path) {
  if (fsync(File(path, O_RDONLY).fd()) != 0) throw_errno("cannot write " + path.string());
}

std::string read_file(const std::filesystem::path& path, size_t max_bytes) {
  const File file(path, O_RDONLY);
  std::string contents;
  std::array<char, 1 << 16> block{};
  while (contents.size() < max_bytes) {
    const ssize_t count = read(file.fd(), block.data(), std::min(block.size(), max_bytes - contents.size()));
    if (count < 0) throw_errno("cannot read " + path.string());
    if (count == 0) break;
    contents.append(block.data(), static_cast<size_t>(count));
  }
  return contents;
}

void replace_file(const std::filesystem::path& path, const std::string& contents,
                  const std::optional<Account>& owner) {
  replace_file_with_parts(path, std::array{std::string_view(contents)}, owner);
}

void replace_file_with_parts(const std::filesystem::path& path, std::span<const std::string_view> parts,
                             const std::optional<Account>& owner) {
  const std::filesystem::path draft = path.string() + "." + random_token();
  const File file(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    for (const std::string_view part : parts) write_all(file, part, path);
    if ((owner && fchown(file.fd(), owner->user, owner->group) != 0) || fsync(file.fd()) != 0 ||
        rename(draft.c_str(), path.c_str()) != 0) {
      throw_errno("cannot write " + path.string());
    }
  } catch (const std::system_error&) {
    unlink(draft.c_str());
    throw;
  }
}

std::string own_executable() {
  const char* launcher = std::getenv("TUNEFARM_EXECUTABLE");
  return launcher != nullptr ? launcher : "/proc/self/exe";
}

Child::Child(const ChildOptions& options) : outlives_us_(!options.orphan_signal) {
  std::vector<std::string> arguments = options.arguments;
  std::vector<std::string> variables = environment_of(options);
  const std::vector<char*> argv = c_array_of(arguments);
  const std::vector<char*> environment = c_array_of(variables);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const File reader(ends[0]);
  File writer(ends[1]);
  const File null("/dev/null", O_RDWR);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw_errno("cannot start " + options.program);
  if (pid_ == 0) become_child(options, argv.data(), environment.data(), parent, null.fd(), writer.fd());

  // The pipe closes on a successful exec. Otherwise the child writes its errno to it.
  writer = File();
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(reader.fd(), &error, sizeof error)) > 0) {
    kill();
    throw std::system_error(error, std::generic_category(), "cannot start " + options.program);
  }
}

Child::~Child() {
  if (!outlives_us_) kill();
}

std::optional<int> Child::wait(double seconds) {
  const double deadline = steady_seconds() + seconds;
  while (!status_) {
    siginfo_t ended{};
    waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0) return kill();
    if (steady_seconds() >= deadline) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status_;
}

int Child::wait_for_end() {
  siginfo_t ended{};
  if (!status_) TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOWAIT));
  return kill();
}

void Child::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

int Child::kill() {
  if (!status_) {
    ::kill(-pid_, SIGKILL);  // before reaping, while the group's id cannot have been reused
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    status_ = status;
  }
  return *status_;
}

std::string describe_exit(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return fmt::format("exit code {}", WEXITSTATUS(wait_status));
  return fmt::format("signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

void catch_stop_signals() {
  if (caught_signal_fd < 0) caught_signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto previous = std::signal(number, note_signal);
    if (number == SIGHUP && previous == SIG_IGN) std::signal(number, SIG_IGN);  // under nohup
  }
}

std::optional<int> received_stop_signal() {
  const int caught = caught_signal;
  return caught != 0 ? std::optional(caught) : std::nullopt;
}

int stop_signal_fd() { return caught_signal_fd; }

std::string host_name() {
  utsname machine{};
  uname(&machine);
  return machine.nodename;
}

void raise_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace tunefarm
