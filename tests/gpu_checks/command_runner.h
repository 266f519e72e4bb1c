#pragma once

#include <fcntl.h>

#include <list>

#include "common/system.h"
#include "tests/gpu_checks/report.h"

namespace tunefarm::bench {

using Words = std::vector<std::string>;
using Path = std::filesystem::path;
// This is called again and again while a command runs.
using Meanwhile = std::function<void(const Child&)>;

// Runs tunefarm's commands in the sandbox, with a store of their own, and keeps each one's output in a
// folder.
class CommandRunner {
 public:
  explicit CommandRunner(std::string tunefarm) : tunefarm_(std::move(tunefarm)) {
    std::filesystem::create_directory(folder_);
    setenv("XDG_DATA_HOME", folder_.c_str(), 1);
    setenv("TUNEFARM_CACHE_DIR", (folder_ / "cache").c_str(), 1);
    unsetenv("TUNEFARM_REDIS");
    setenv("TUNEFARM_SANDBOX", "1", 1);
  }

  [[nodiscard]] const Path& folder() const { return folder_; }
  // Returns what the latest command has written to standard error.
  [[nodiscard]] std::string last_log() const { return read_file(output("log"), 1 << 14); }

  // Runs a command to its end, and returns its standard output. It must succeed.
  std::string run(Words words, const Meanwhile& meanwhile = {}) {
    constexpr double kPatienceSeconds = 180;
    ++commands_;
    words.insert(words.begin(), "tunefarm");
    const File out(output("out"), O_WRONLY | O_CREAT);
    const File errors(output("log"), O_WRONLY | O_CREAT);
    Child child({tunefarm_, words, out.fd(), errors.fd()});
    const double give_up_at = steady_seconds() + kPatienceSeconds;
    while (!child.wait(0.02) && steady_seconds() < give_up_at) {
      if (meanwhile) meanwhile(child);
    }
    const int status = child.kill();
    require(status == 0,
            fmt::format("`{}` ended with {}:\n{}", fmt::join(words, " "), describe_exit(status), last_log()));
    return read_file(output("out"), 1 << 28);
  }

  // Starts a command that goes on running, and puts it at the front of `running`.
  void start(Words words, std::list<Child>& running) {
    ++commands_;
    words.insert(words.begin(), "tunefarm");
    const File errors(output("log"), O_WRONLY | O_CREAT);
    running.emplace_front(ChildOptions{tunefarm_, words, -1, errors.fd()});
  }

 private:
  [[nodiscard]] Path output(const char* kind) const {
    return folder_ / fmt::format("{}.{}", commands_, kind);
  }

  std::string tunefarm_;
  Path folder_ = std::filesystem::temp_directory_path() / ("tunefarm-gpu-" + random_token().substr(0, 8));
  int commands_ = 0;
};

}  // namespace tunefarm::bench
