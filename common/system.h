#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

// Files, locks and child processes. Failures throw std::system_error.
namespace tunefarm {

[[noreturn]] void throw_errno(const std::string& what);

// Returns the seconds on a monotonic clock.
double steady_seconds();
int64_t unix_microseconds();
// Returns 128 unpredictable bits in hexadecimal.
std::string random_token();

// An owned file descriptor.
class File {
 public:
  File() = default;
  explicit File(int fd) : fd_(fd) {}
  // Opens the path with close-on-exec set. A new file is accessible only to its owner.
  File(const std::filesystem::path& path, int flags);
  File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  [[nodiscard]] int fd() const { return fd_; }
  // Calls flock(2). Returns false if LOCK_NB was given and another holder has the lock. A signal ends the
  // wait with an error only once `stop` has been requested. NOLINTNEXTLINE(modernize-use-nodiscard): a
  // blocking lock cannot be refused
  bool lock(int operation, const std::stop_token& stop = {}) const;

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
// Replaces the file atomically, so readers see the old contents or the new. Only root may name an `owner`.
void replace_file(const std::filesystem::path& path, const std::string& contents,
                  const std::optional<Account>& owner = std::nullopt);
// Does the same with contents that come in parts, so that large ones need not be joined in memory.
void replace_file_with_parts(const std::filesystem::path& path, std::span<const std::string_view> parts,
                             const std::optional<Account>& owner = std::nullopt);

// Returns a path that runs this very binary, even after a rebuild has replaced its file. If a launcher
// started us through a loader, it returns that launcher, from $TUNEFARM_EXECUTABLE.
std::string own_executable();

struct ChildOptions {
  std::string program = own_executable();  // looked up on PATH
  std::vector<std::string> arguments;      // from argv[0] on
  int output = -1;                         // /dev/null by default
  int errors = 2;
  int channel = -1;  // becomes descriptor kChannelFd
  // The signal that the child gets when the thread that started it ends. Without one, the child outlives us.
  std::optional<int> orphan_signal = SIGKILL;
  int folder = -1;                              // a descriptor of its working folder; ours by default
  std::vector<std::string> environment;         // NAME=VALUE settings that override ours
  std::optional<Account> account;               // the user to run as; only root may name one
  int input = -1;                               // /dev/null by default
  std::vector<std::string> withheld_variables;  // the names of ours that it does not inherit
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
  // Returns the wait status if the child ends within the time, and then kills the rest of its process group.
  std::optional<int> wait(double seconds);
  int wait_for_end();
  void signal(int number) const;
  // Kills the process group and reaps the child. Returns its wait status, which is its own if it had ended.
  int kill();

 private:
  pid_t pid_ = -1;
  bool outlives_us_;
  std::optional<int> status_;
};

// Describes a wait status, as "signal 11 (Segmentation fault)" or "exit code 1".
std::string describe_exit(int wait_status);

// Makes SIGINT, SIGTERM and SIGHUP set received_stop_signal() instead of ending the process.
void catch_stop_signals();
// Returns the signal that asked us to stop, if one has.
std::optional<int> received_stop_signal();
// Returns a descriptor that becomes readable after a stop signal, so that every thread can wait for one.
int stop_signal_fd();

std::string host_name();
// Raises the limit on open files to the hard limit, because each connection takes a descriptor.
void raise_file_limit();

}  // namespace tunefarm
