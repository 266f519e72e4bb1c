#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/problem_argument.h"
#include "app/sandbox_options.h"
#include "app/store_options.h"
#include "common/trial.h"

namespace tunefarm::app {

struct RunOnceOptions {
  ProblemArgument problem;
  std::vector<std::string> sizes;
  std::optional<std::string> device;
  std::string timeout = "10s";
  std::string compile_timeout = "60s";
  bool allows_mps = false;
  LocalSandboxOptions sandbox;
  StoreOptions store;
};

// What became of the one configuration.
struct SingleRun {
  Config config;
  Outcome outcome;
  bool is_verified = false;  // whether its outputs were compared with anything
};

// Compiles, runs and checks a problem's default configuration. It needs no store, and keeps no result.
SingleRun run_once(const RunOnceOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
