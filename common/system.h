#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// Files, locks and child processes. Failures throw std::system_error.
namespace tunefarm {

[[noreturn]] void throw_errno(const std::string& what);

// Seconds on a clock that never jumps.
double steady_seconds();
int64_t unix_microseconds();
// 128 unpredictable bits in hexadecimal.
std::string random_token();

// An owned file descriptor.
class File {
 public:
  File() = default;
  explicit File(int fd) : fd_(fd) {}
  // Always close-on-exec; a new file is its owner's alone.
  File(const std::filesystem::path& path, int flags);
  File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  [[nodiscard]] int fd() const { return fd_; }
  // flock(2). False where LOCK_NB was given and the lock is taken.
  bool lock(int operation) const;  // NOLINT(modernize-use-nodiscard): a blocking lock cannot be refused

 private:
  int fd_ = -1;
};

// Reads `count` bytes from `offset` on, or fewer where the file ends.
std::string read_part(const File& file, uint64_t offset, size_t count);
uint64_t size_of(const File& file);
// Writes all of the bytes. `name` is for the message.
void write_all(const File& file, std::string_view bytes, const std::string& name);
// Returns once the file, or the folder's list of names, is on disk.
void sync_to_disk(const std::filesystem::path& path);

struct Account {
  uid_t user;
  gid_t group;
};

// Reads at most `max_bytes`.
std::string read_file(const std::filesystem::path& path, size_t max_bytes);
// Readers see the old contents or the new, never a part. Only root may name an `owner`.
void replace_file(const std::filesystem::path& path, const std::string& contents,
                  const std::optional<Account>& owner = std::nullopt);

// This very binary, even after a rebuild has replaced its file; or the launcher in $TUNEFARM_EXECUTABLE,
// where that has started us through a loader.
std::string own_executable();

struct ChildOptions {
  std::string program = own_executable();  // looked up on PATH
  std::vector<std::string> arguments;      // from argv[0] on
  int output = -1;                         // /dev/null by default
  int errors = 2;
  int channel = -1;  // becomes descriptor kChannelFd
  // What the child gets when the thread that started it ends, however it ends. With 0 it outlives us.
  int orphan_signal = SIGKILL;
  int folder = -1;                       // a descriptor of its working folder; ours by default
  std::vector<std::string> environment;  // NAME=VALUE, which overrule ours
  std::optional<Account> account;        // that it runs as; only root may name one
  int input = -1;                        // /dev/null by default
};
constexpr int kChannelFd = 3;

// A child in a session of its own, so that the terminal's signals reach only us. It is killed, with its
// process group, on destruction, unless it is meant to outlive us.
class Child {
 public:
  explicit Child(const ChildOptions& options);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // The wait status, if it ends within the time.
  std::optional<int> wait(double seconds);
  int wait_for_end();
  void signal(int number) const;
  // Returns the wait status: that of its own end, if it had already ended.
  int kill();

 private:
  pid_t pid_ = -1;
  bool outlives_us_;
  std::optional<int> status_;
};

// "signal 11 (Segmentation fault)" or "exit code 1"
std::string describe_exit(int wait_status);

// Makes SIGINT, SIGTERM and SIGHUP set stop_signal() instead of ending the process.
void catch_stop_signals();
// The signal that asked us to stop, or 0.
int stop_signal();
// Readable once there is one, so that every thread can wait for it.
int stop_signal_fd();

std::string host_name();
// As far as the system allows: each connection takes a descriptor.
void raise_file_limit();

}  // namespace tunefarm
