#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "worker/devices/command/process.h"
#include "worker/devices/command/protocol.h"
#include "worker/phases.h"

namespace tunefarm::command {

// A folder with the problem's files, in which one build command has run. It goes with this object, and so
// does any process in it. Methods throw VariantFailure; the build folder is then of no more use.
class BuildFolder {
 public:
  BuildFolder(const Problem& problem, std::vector<std::string> build, PhaseReporter& phases);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path; }
  [[nodiscard]] const std::vector<std::string>& build() const { return build_; }
  [[nodiscard]] double build_ms() const { return build_ms_; }

  struct Request {
    const std::vector<std::string>& command;
    bool serves;
    std::string line;
    bool needs_time;  // from the program; otherwise the wall clock's is taken
  };
  Reply run(const Request& request, PhaseReporter& phases);
  void end_server() { server_.reset(); }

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

  Folder folder_;
  std::vector<std::string> build_;
  double build_ms_ = 0;
  std::optional<Process> server_;
  std::vector<std::string> server_command_;
  std::set<std::string> answered_;  // the server's requests so far
};

// Of a scratch folder, which no crash needs to find whole.
void write_scratch_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tunefarm::command
