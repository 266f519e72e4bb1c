#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tunefarm {

// What the owner of a machine lets runners do, beyond what their drivers and interpreters need.
struct Sandbox {
  std::vector<std::filesystem::path> readable;
  std::vector<std::filesystem::path> writable;
  std::vector<std::string> variables;  // of the worker's environment
  bool allows_network = false;
  // These stay out of reach even where they lie in a folder that is granted.
  std::vector<std::filesystem::path> secrets;
  // The lock name of the one card whose device files the runners get. Without a card they get no GPU's.
  std::optional<std::string> card;
  // Each path that is denied goes to the runner's log. This slows every open().
  bool reports_denials = false;

  bool operator==(const Sandbox&) const = default;
};

// Returns the version of Landlock that the kernel has, or 0. TUNEFARM_LANDLOCK_VERSION lowers it, so that the
// ways of older kernels can be tested.
unsigned landlock_version();

// Returns why this machine cannot put a runner in a sandbox, if it cannot.
std::optional<std::string> why_no_sandbox();

}  // namespace tunefarm
