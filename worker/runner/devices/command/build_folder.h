#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>

#include "worker/phases.h"
#include "worker/runner/devices/command/process.h"
#include "worker/runner/devices/command/protocol.h"

namespace tunefarm::command {

// A folder with the problem's files, in which one build command has run. Destroying the object removes the
// folder and ends its server. Methods throw VariantFailure, after which the object must not be used.
class BuildFolder {
 public:
  BuildFolder(const Problem& problem, std::vector<std::string> build, PhaseReporter& phases);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path; }
  [[nodiscard]] const std::vector<std::string>& build() const { return build_; }
  [[nodiscard]] double build_ms() const { return build_ms_; }

  struct Request {
    const std::vector<std::string>& command;
    bool serves;  // whether the program stays alive between requests
    std::string line;
    bool needs_time;  // whether the program reports the time; otherwise the wall clock is used
    std::function<void()> restore_files;  // if given, a server that runs out of memory may be asked anew
  };
  // Sends the request to a new process, or to the server, and returns a reply with at least one time.
  Reply run(const Request& request, PhaseReporter& phases);
  void end_server() { server_.reset(); }
  // Ends the server if it leaves a thread or a child at work, which would slow the next runs. Call it once
  // the outputs are read, so that late work does not count, and while the device is still held.
  void end_server_if_busy();

 private:
  struct Folder {
    Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();
    std::filesystem::path path;
  };

  Reply run_once(const Request& request, PhaseReporter& phases) const;
  Reply ask_server(const Request& request, PhaseReporter& phases);
  Reply exchange_with_server(const Request& request, PhaseReporter& phases);

  Folder folder_;
  std::vector<std::string> build_;
  double build_ms_ = 0;
  std::optional<Process> server_;
  std::vector<std::string> server_command_;
  std::set<std::string> answered_;  // the requests that the server has been sent
};

// Replaces a file in a scratch folder. It does not sync, as the file need not survive a crash. Throws
// VariantFailure if the file cannot be written.
void write_scratch_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tunefarm::command
