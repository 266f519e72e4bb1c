#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/device_settings.h"
#include "app/option_values.h"
#include "app/problem_argument.h"
#include "app/sandbox_options.h"
#include "app/store_options.h"

namespace tunefarm::app {

// The options of `tune` and `recheck`, most of which `submit` shares.
struct TuneOptions {
  ProblemArgument problem;
  std::vector<std::string> sizes;
  std::optional<std::string> calls;
  std::optional<std::string>
      origin;  // recorded instead of the path of a temporary, program-written problem file
  MethodOptions method;
  bool no_verify = false;

  std::string strategy = "auto";
  uint64_t seed = 0;
  std::optional<uint32_t> window;
  std::optional<uint64_t> budget;
  std::optional<uint64_t> patience;
  std::optional<std::string> time;
  std::string timeout = "10s";
  std::string compile_timeout = "60s";
  std::optional<uint32_t> portfolio;
  bool no_warm_start = false;
  bool recheck = false;
  bool fresh = false;

  std::vector<std::string> devices;
  std::optional<std::string> model;
  DeviceSettings settings;
  std::optional<uint32_t> compilers;
  bool allows_commands = false;
  LocalSandboxOptions sandbox;

  std::optional<std::string> output;  // for an HLO module with its tuned layouts
  bool reports_wall_clock = false;
  StoreOptions store;
};

}  // namespace tunefarm::app
