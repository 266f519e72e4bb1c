#pragma once

#include <filesystem>
#include <optional>

#include "common/json_value.h"
#include "problem/problem.h"
#include "worker/phases.h"
#include "worker/runner/devices/command/process.h"

namespace tunefarm::tensors {

// A folder that holds files of a problem, and is removed with this object.
class FileFolder {
 public:
  FileFolder();
  FileFolder(const FileFolder&) = delete;
  FileFolder& operator=(const FileFolder&) = delete;
  ~FileFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Writes one of the problem's files, unless it has. Throws InputError if the problem came without it.
  void add(const Problem& problem, const std::string& file) const;

 private:
  std::filesystem::path path_;
};

// Returns the command line that runs the adapter, in a folder that has its file, for a role with its
// arguments.
std::vector<std::string> adapter_command(const TensorProgram& program, std::vector<std::string> role);

// A Python process of the adapter, which answers requests. It ends with this object.
class Adapter {
 public:
  Adapter(const std::vector<std::string>& command, const std::filesystem::path& folder, int channel = -1)
      : python_(command.at(0)), process_(command, folder, channel) {}

  // Sends a request, and returns the reply. The phase, times `launches`, gives its time limit. Throws
  // InputError if the problem is at fault, and VariantFailure otherwise.
  Json ask(const Json& request, Phase::Kind phase, PhaseReporter& phases, size_t launches = 1);
  // Returns false once the process has died, hangs, or has lost its device.
  [[nodiscard]] bool is_sound() const { return is_sound_; }

 private:
  std::string python_;
  command::Process process_;
  bool is_sound_ = true;
};

// Sets an outcome's compile time and resources from a reply.
void read_build_facts(const Json& reply, Outcome& outcome);

}  // namespace tunefarm::tensors
