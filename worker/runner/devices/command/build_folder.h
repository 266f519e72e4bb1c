#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <set>

#include "worker/phases.h"
#include "worker/runner/devices/command/process.h"
#include "worker/runner/devices/command/protocol.h"

namespace tunefarm::command {

// A folder with the problem's files, in which one build command has run. Destroying the object removes the
// folder and ends its servers. Methods throw VariantFailure, after which the object must not be used.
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
    bool is_at_tuned_size = true;
  };
  // Sends the request to a new process, or to the server, and returns a reply with at least one time.
  Reply run(const Request& request, PhaseReporter& phases);
  // The folder keeps a server for each command, as a command may name the sizes. This ends all but the latest
  // few, and returns how many are left.
  size_t keep_servers(size_t maximum);
  // Makes the command's server the latest. Returns false if it has none.
  bool bring_server_to_front(const std::vector<std::string>& command);
  // Ends the servers, and removes what runs have added to the folder.
  void forget_runs();
  // Ends the latest server if it leaves a thread or a child at work, which would slow the next runs. Call it
  // once the outputs are read, so that late work does not count, and while the device is still held.
  void end_server_if_busy();

 private:
  struct Folder {
    Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();
    std::filesystem::path path;
  };

  struct Server {
    Server(const std::vector<std::string>& words, const std::filesystem::path& folder)
        : command(words), process(words, folder) {}

    std::vector<std::string> command;
    Process process;
    std::set<std::string> answered;  // the requests that it has been sent
    bool serves_tuned_size = false;
  };

  void run_build(PhaseReporter& phases);
  Reply run_once(const Request& request, PhaseReporter& phases) const;
  Reply ask_server(const Request& request, PhaseReporter& phases);
  Reply exchange_with_server(const Request& request, PhaseReporter& phases);

  Folder folder_;
  std::vector<std::string> build_;
  double build_ms_ = 0;
  std::set<std::filesystem::path> built_;  // what the folder held after the build
  std::list<Server> servers_;              // the latest first
};

// Replaces a file in a scratch folder. It does not sync, as the file need not survive a crash. Throws
// VariantFailure if the file cannot be written.
void write_scratch_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tunefarm::command
