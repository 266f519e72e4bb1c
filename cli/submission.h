#pragma once

#include <functional>

#include "cli/commands.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::cli {

// The request that `tune` and `submit` send to a coordinator, with its loaded problem.
struct Submission {
  // Calls `store` only for a recheck. Throws InputError for bad flags or a bad problem.
  Submission(const TuneFlags& flags, const std::vector<ChosenDevice>& devices,
             const std::function<StoreReader&()>& store);

  Problem problem;
  wire::ToCoordinator::Submit message;
};

// Logs an HLO module's warnings, and warns of parameters that have no effect because the source defines them.
void warn_of_source(const Problem& problem);
// Warns if the problem's name has so far belonged to a different file.
void warn_of_takeover(const Problem& problem, StoreReader& store);
// Logs the warnings of replay devices' recordings, and warns of those that name no device.
void warn_of_recordings(const std::vector<ChosenDevice>& devices);

}  // namespace tunefarm::cli
