#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/system.h"
#include "worker/device.h"

namespace tunefarm {

// A runner as its parent sees it. It is killed with this object.
class RunnerProcess {
 public:
  explicit RunnerProcess(const DeviceSpec& device, const std::filesystem::path& scratch_folder = {});

  // Returns the socket, which becomes readable when the runner sends a message or dies.
  [[nodiscard]] int fd() const { return channel_.fd(); }
  [[nodiscard]] bool has_message(double wait_seconds = 0) const;
  // Blocks for the next message. Returns nothing if the runner has died.
  std::optional<wire::FromRunner> receive();
  void send(const wire::ToRunner& request);

  // Kills the runner, and returns its wait status.
  int end();
  // Returns the end of what the runner has written to standard error since the last request.
  [[nodiscard]] std::string last_words() const;

 private:
  File channel_;
  File errors_;
  std::optional<Child> child_;
};

}  // namespace tunefarm
