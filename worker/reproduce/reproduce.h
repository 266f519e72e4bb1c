#pragma once

#include <filesystem>
#include <string>

#include "backends/cuda/architecture.h"
#include "common/descriptor.h"
#include "common/trial.h"
#include "problem/problem.h"

namespace tunefarm {

struct Reproduction {
  const Problem& problem;
  Descriptor device;
  Sizes sizes;  // the tuned ones; the evidence says whether the failure was at others
  Config config;
  Config baseline;
  Outcome outcome;
  TimeLimits limits;  // a limit that the outcome records overrules these
  std::string trial_id;

  // Of the random inputs with which it failed.
  [[nodiscard]] uint64_t draw() const {
    return outcome.evidence.find("with other random inputs: ") != std::string::npos ? 1 : 0;
  }
  [[nodiscard]] bool is_cuda() const { return problem.backend == cuda::kBackend; }
};

// Writes a folder that shows the trial's outcome with a C compiler and OpenCL, or CUDA's toolkit, alone. It
// loads no driver and no NVRTC. Throws InputError where the folder exists and is not empty, or the trial has
// no source to run (replay and import devices, problems without source), and std::system_error where a file
// cannot be written.
void write_reproduction(const Reproduction& trial, const std::filesystem::path& folder);

}  // namespace tunefarm
