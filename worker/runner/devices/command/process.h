#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/system.h"
#include "worker/runner/devices/command/activity.h"

namespace tunefarm::command {

// A user's program, with every process that descends from it. All are killed when the program ends, when this
// object is destroyed, or when the calling process dies in any way. The caller must have no other thread.
class Process {
 public:
  // The maximum size of standard output and error together, between two requests.
  static constexpr size_t kMaxOutputBytes = size_t{16} << 20;
  enum class Event : uint8_t { kLine, kEnd, kTimeUp, kFlood };

  // Starts the program in the folder. Throws std::system_error only if the system lacks the resources; a
  // missing program is reported by ending(). A `channel` becomes the program's descriptor kChannelFd.
  Process(const std::vector<std::string>& arguments, const std::filesystem::path& folder, int channel = -1);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Sends a request to standard input, which is then closed if `is_last`. Earlier output is discarded.
  void send(std::string request, bool is_last);
  // Waits until the program ends, prints too much, or runs out of time, or until it prints a whole line if
  // `wants_line`.
  Event await(double seconds, bool wants_line);
  // Waits until no thread of the program or its descendants is at work. Returns false if one stays so.
  bool comes_to_rest() { return watch_.comes_to_rest(keeper_); }

  [[nodiscard]] const std::string& output() const { return output_; }
  [[nodiscard]] const std::string& errors() const { return errors_; }

  struct Ending {
    int status = 0;       // as wait(2) gives it
    int start_error = 0;  // errno, where it never ran
    double seconds = 0;
  };
  // Returns how the program ended. It is valid once await() has returned kEnd.
  [[nodiscard]] const Ending& ending() const { return ending_; }

 private:
  void feed();

  pid_t keeper_ = -1;
  File input_;
  File output_pipe_;
  File error_pipe_;
  File report_;
  std::string unsent_;
  bool closes_input_ = false;
  std::string output_;
  std::string errors_;
  Ending ending_;
  ActivityWatch watch_;
};

}  // namespace tunefarm::command
