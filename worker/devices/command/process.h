#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/system.h"

namespace tunefarm::command {

// A user's program, with every process that descends from it. They all end with it, with this object, and
// with us, however we end. The caller must have no other thread.
class Process {
 public:
  // Of standard output and error together, between two requests.
  static constexpr size_t kMaxOutputBytes = size_t{16} << 20;
  enum class Event : uint8_t { kLine, kEnd, kTimeUp, kFlood };

  // Throws std::system_error only where the system has no room for it; a missing program is an end.
  Process(const std::vector<std::string>& arguments, const std::filesystem::path& folder);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // For its standard input, which closes after the last. What it has written so far is forgotten.
  void send(std::string request, bool is_last);
  Event await(double seconds, bool wants_line);

  [[nodiscard]] const std::string& output() const { return output_; }
  [[nodiscard]] const std::string& errors() const { return errors_; }

  struct Ending {
    int status = 0;       // as wait(2) gives it
    int start_error = 0;  // errno, where it never ran
    double seconds = 0;
  };
  // Once await() has said so.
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
};

}  // namespace tunefarm::command
