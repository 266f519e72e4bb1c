#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "worker/device.h"
#include "worker/sandbox/confine.h"

namespace tunefarm {

// All that one sandboxed runner gets.
struct Allowance {
  Confinement confinement;
  std::vector<std::string> settings;            // NAME=VALUE, which override the worker's
  std::vector<std::string> withheld_variables;  // the names of the worker's that it does not inherit
};

// The spec must have a sandbox. The runners of one problem's programs share `problem_folder`.
Allowance allowance_of(const DeviceSpec& spec, const std::filesystem::path& scratch,
                       const std::optional<std::filesystem::path>& problem_folder);

}  // namespace tunefarm
