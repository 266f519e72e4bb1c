#pragma once

#include <filesystem>
#include <string>

#include "backends/backend.h"
#include "common/descriptor.h"
#include "common/trial.h"
#include "problem/problem.h"

namespace tunefarm {

// The trial that a reproduction runs again.
struct Reproduction {
  const Problem& problem;
  Descriptor device;
  Sizes sizes;  // the tuned ones; the evidence says whether the failure was at others
  Config config;
  Config baseline;
  Outcome outcome;
  TimeLimits limits;  // a limit that the outcome records overrules these
  std::string trial_id;

  // Returns the traits of the problem's back end. The problem must be a kernel.
  [[nodiscard]] const BackendTraits& backend() const { return *find_backend_traits(problem.backend()); }
};

// Writes a folder that shows the trial's outcome with a C compiler and its back end's toolkit alone. It
// loads no driver and no compiler. Throws InputError where the folder exists and is not empty, or the trial
// has no source to run (replay and import devices, problems without source), and std::system_error where a
// file cannot be written.
void write_reproduction(const Reproduction& trial, const std::filesystem::path& folder);

}  // namespace tunefarm
