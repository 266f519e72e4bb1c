#pragma once

#include "worker/runner/devices/tensors/adapter.h"

namespace tunefarm::tensors {

// A Python process that has imported PyTorch and Triton, but holds no context. Adapters are forked from it,
// so that replacing one after a crash takes no seconds. It outlives problems, and starts when it is first
// needed.
class ForkServer {
 public:
  // A program that starts `tune` again and again names the socket of a server of its own in this variable.
  static constexpr const char* kCallersSocketVariable = "TUNEFARM_FORK_SERVER";

  // How a client reaches a server. Our own is reached through a descriptor, as a sandbox may deny connecting.
  struct Way {
    std::vector<std::string> role;  // of the adapter
    int channel = -1;
  };
  // Returns the way to a server for the problem's Python and adapter. Throws VariantFailure if none starts.
  Way way_for(const Problem& problem, PhaseReporter& phases);

 private:
  void start(const Problem& problem, PhaseReporter& phases);

  std::optional<FileFolder> folder_;
  std::optional<command::Process> process_;
  File channel_;
  std::string key_;  // of what the process was started for
};

}  // namespace tunefarm::tensors
