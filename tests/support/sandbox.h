#pragma once

#include <fcntl.h>
#include <sys/wait.h>

#include <cstdlib>

#include <thread>

#include "common/json_value.h"
#include "common/system.h"
#include "db/private_server.h"
#include "tests/support/problems.h"

namespace tunefarm::test {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// Waits for something that must come about; the limit only keeps a failure from hanging.
template <class Condition>
bool eventually(const Condition& condition) {
  for (const double deadline = steady_seconds() + 120; steady_seconds() < deadline;) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

struct Ending {
  int code;  // the exit code, or minus the signal
  std::string out;
  std::string err;

  [[nodiscard]] Json json() const {
    if (out.empty()) throw std::runtime_error("no output; exit code " + std::to_string(code) + ": " + err);
    return Json::parse(out);
  }
  [[nodiscard]] Json result() const { return json().at("results").at(0); }
};

// A run of the real binary.
class Command {
 public:
  explicit Command(const Words& words, int errors = -1)
      : out_(name_ + ".out", O_WRONLY | O_CREAT),
        err_(name_ + ".err", O_WRONLY | O_CREAT),
        child_({TUNEFARM_BINARY, Words{"tunefarm"} + words, out_.fd(), errors < 0 ? err_.fd() : errors}) {}

  Child& process() { return child_; }

  Ending finish() {
    const int status = child_.wait_for_end();
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(name_ + ".out", 1 << 28),
            read_file(name_ + ".err", 1 << 28)};
  }

 private:
  std::string name_ = random_token();
  File out_;
  File err_;
  Child child_;
};

// Each test works in an empty folder of its own, with the scale problem in it, and its own data and locks.
class Sandbox : public testing::Test {
 protected:
  Sandbox()
      : root_(std::filesystem::canonical(std::filesystem::temp_directory_path()) /
              ("tunefarm test " + random_token())) {
    std::filesystem::create_directory(root_);
    std::filesystem::current_path(root_);
    setenv("XDG_DATA_HOME", root_.c_str(), 1);
    setenv("TUNEFARM_LOCK_DIR", root_.c_str(), 1);
    unsetenv("TUNEFARM_REDIS");
    std::signal(SIGPIPE, SIG_IGN);
    write(scale_files());
  }

  ~Sandbox() override {
    EXPECT_TRUE(eventually([&] { return processes().empty(); })) << "a process was left behind";
    std::filesystem::current_path("/");
    std::filesystem::remove_all(root_);
  }

  static void write(const Files& files) {
    for (const auto& [path, contents] : files) replace_file(path, contents);
  }

  static void edit(const std::string& path, const std::string& from, const std::string& to) {
    replace_file(path, replaced(read_file(path, 1 << 20), from, to));
  }

  static Ending run(const Words& words) { return Command(words).finish(); }
  static Words tune_scale() {
    return {"tune", "scale.toml", "--device", "opencl", "--strategy", "exhaustive", "--json"};
  }

  // The command lines of the living processes, other than this one, that work in the folder.
  [[nodiscard]] std::map<pid_t, std::string> processes() const {
    std::map<pid_t, std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const pid_t pid = std::atoi(entry.path().filename().c_str());
      std::error_code gone;
      if (pid == 0 || pid == getpid() ||
          !std::filesystem::read_symlink(entry.path() / "cwd", gone).string().starts_with(root_.string())) {
        continue;
      }
      try {
        std::string line = read_file(entry.path() / "cmdline", 4096);
        std::ranges::replace(line, '\0', ' ');
        found[pid] = line;
      } catch (const std::system_error&) {
        continue;  // it has just ended
      }
    }
    return found;
  }

  // Every stored outcome, by its key.
  [[nodiscard]] std::map<std::string, std::string> stored_outcomes() const {
    const PrivateServer server(root_ / "tunefarm", TUNEFARM_BINARY);
    const Redis::Reply reply = Redis(server.address()).run({"HGETALL", "tunefarm:outcomes"});
    std::map<std::string, std::string> outcomes;
    for (size_t i = 0; i < reply.items.size(); i += 2) {
      outcomes[reply.items[i].text] = reply.items[i + 1].text;
    }
    return outcomes;
  }

  std::filesystem::path root_;
};

inline std::vector<Json> column(const Json& result, const std::string& pointer) {
  std::vector<Json> values;
  for (const Json& trial : result.at("trials")) {
    values.push_back(trial.value(Json::json_pointer(pointer), Json()));
  }
  return values;
}

}  // namespace tunefarm::test
