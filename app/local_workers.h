#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "app/tune_options.h"

namespace tunefarm::app {

// Decides how many workers a `tune` starts, and how they share the cores. Returns the command-line flags of
// each worker process. They share `scratch`, as their executors' folder.
std::vector<std::vector<std::string>> worker_flags_for(const std::vector<ChosenDevice>& devices,
                                                       const TuneOptions& options, const Problem& problem,
                                                       const std::filesystem::path& scratch);

}  // namespace tunefarm::app
