#pragma once

#include <functional>

#include "cli/commands.h"
#include "worker/discovery.h"

namespace tunefarm::cli {

// What `tune` and `submit` ask a coordinator for. Throws InputError.
struct Submission {
  // Only a recheck opens the store.
  Submission(const TuneFlags& flags, const std::vector<ChosenDevice>& devices,
             const std::function<StoreReader&()>& store);

  Problem problem;
  wire::ToCoordinator::Submit message;
};

// Logs the parameters that the source defines itself.
void warn_of_source(const Problem& problem);
// Logs which other file has had the problem's name so far, if one has.
void warn_of_takeover(const Problem& problem, StoreReader& store);
// Logs what is odd about the recordings among them.
void warn_of_recordings(const std::vector<ChosenDevice>& devices);

}  // namespace tunefarm::cli
