#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/store_options.h"
#include "worker/sandbox/sandbox.h"

namespace tunefarm::app {

// The flags by which a machine's owner widens the sandbox of a lab's worker, or does without it.
struct SandboxOptions {
  std::vector<std::string> readable;
  std::vector<std::string> writable;
  std::vector<std::string> variables;
  bool allows_network = false;
  bool is_off = false;

  // Returns the sandbox, which keeps the store's keys and results secret. Throws InputError for a path that
  // does not exist, or that would let runners write to those.
  [[nodiscard]] Sandbox sandbox_beside(const StoreOptions& store) const;
};

// The sandbox of a command that runs its user's own code, and so has none unless that user asks.
struct LocalSandboxOptions {
  bool is_on = false;
  SandboxOptions grants;

  // Returns the sandbox, if it is on. Throws InputError for a bad grant, or if the machine lacks the means.
  [[nodiscard]] std::optional<Sandbox> sandbox_beside(const StoreOptions& store) const;
  // Returns the flags that give a `worker` command the same.
  [[nodiscard]] std::vector<std::string> worker_flags() const;
};

}  // namespace tunefarm::app
