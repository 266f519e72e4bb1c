#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/system.h"
#include "worker/channel.h"
#include "worker/device.h"

namespace tunefarm {

// The folders that a runner's drivers are given.
struct RunnerFolders {
  std::filesystem::path scratch;  // the runner's own working folder
  std::filesystem::path caches;   // a driver that keeps its own cache gets a folder under this one
  std::optional<std::filesystem::path> problem;  // what the sandboxed programs of one problem share
};

// A runner as its supervisor sees it. Every runner is started here, so this decides all that one inherits. It
// is killed with this object.
class RunnerProcess {
 public:
  // Starts the runner, and sends it its spec. A lister needs no folders.
  explicit RunnerProcess(const DeviceSpec& spec, const std::optional<RunnerFolders>& folders = std::nullopt);

  // Returns the socket, which becomes readable when the runner sends a message or dies.
  [[nodiscard]] int fd() const { return channel_.fd(); }
  [[nodiscard]] bool has_message(double wait_seconds = 0) const;
  // Blocks for the next message. Returns nothing if the runner has died.
  [[nodiscard]] std::optional<Received<wire::FromRunner>> receive() const;
  void send(wire::ToRunner::Work work);

  // Kills the runner, and returns its wait status.
  int end();
  // Returns the end of what the runner has written to standard error since it was last sent work.
  [[nodiscard]] std::string last_words() const;

 private:
  bool keeps_log_;  // across tasks
  File channel_;
  File errors_;
  std::optional<Child> child_;
};

}  // namespace tunefarm
