#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "app/tune_options.h"

namespace tunefarm::app {

// Returns whether the device's workers compile for themselves, so that some problem needs several of them.
bool builds_in_its_workers(const Descriptor& device);
// Returns whether the problem's runner needs the device's card to itself, so that a second worker would only
// wait.
bool has_room_for_one_worker(const Problem& problem, const DeviceSpec& spec);
// Returns how many workers the problem can keep busy on a device, which shares the machine's `cores` and
// memory with the rest of `all`. It is the default of `tune` and of `worker`.
size_t workers_for(const Problem& problem, const Descriptor& device, const std::vector<ChosenDevice>& all,
                   size_t cores);

// Decides how many workers a `tune` starts, and how they share the cores. Returns the command-line flags of
// each worker process. They share `scratch`, as their executors' folder.
std::vector<std::vector<std::string>> worker_flags_for(const std::vector<ChosenDevice>& devices,
                                                       const TuneOptions& options, const Problem& problem,
                                                       const std::filesystem::path& scratch);

}  // namespace tunefarm::app
