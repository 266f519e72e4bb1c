#pragma once

#include <functional>

#include "cli/commands.h"
#include "worker/discovery.h"

namespace tunefarm::cli {

// What `tune` and `submit` ask a coordinator for. Throws InputError.
struct Submission {
  // Only a recheck opens the store.
  Submission(TuneFlags flags, const std::vector<ChosenDevice>& devices,
             const std::function<StoreReader&()>& store);

  Problem problem;
  wire::ToCoordinator::Submit message;
};

// Logs what is odd about the recordings among them.
// A PROBLEM as name_on() gives it for the first of the --device flags.
std::string problem_on(const std::vector<std::string>& devices, const std::string& name);

void warn_of_source(const Problem& problem);
void warn_of_recordings(const std::vector<ChosenDevice>& devices);

}  // namespace tunefarm::cli
