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

}  // namespace tunefarm::app
