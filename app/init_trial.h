#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "kernels/starter/guesses.h"
#include "problem/files.h"
#include "worker/sandbox/sandbox.h"

namespace tunefarm::app {

// What a device has shown of the guesses of `init`.
struct DraftTrial {
  std::optional<std::string> device;   // its label; nullopt if nothing was tried
  std::optional<std::string> trouble;  // why nothing was tried, or why the default configuration still fails
};

// Runs the default configuration, and raises the counts of the buffers that it overruns. `sources` holds the
// kernel's file as its main one, and all that this includes. Without a `device`, it takes the one that `tune`
// would; that there is none is then no error.
DraftTrial try_guesses(starter::Guesses& guesses, const ProblemFiles& sources,
                       const std::optional<std::string>& device, const std::filesystem::path& data_dir,
                       const std::optional<Sandbox>& sandbox);

}  // namespace tunefarm::app
