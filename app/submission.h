#pragma once

#include <functional>
#include <vector>

#include "app/tune_options.h"
#include "db/store.h"

namespace tunefarm::app {

// The request that `tune` and `submit` send to a coordinator, with its loaded problem.
struct Submission {
  // Calls `store` only for a recheck. Throws InputError for bad options or a bad problem.
  Submission(const TuneOptions& options, const std::vector<ChosenDevice>& devices,
             const std::function<StoreReader&()>& store, const Reporter& reporter);

  Problem problem;
  wire::ToCoordinator::Submit message;
};

// Warns if the problem's name has so far belonged to a different file.
void warn_of_takeover(const Problem& problem, StoreReader& store, const Reporter& reporter);

}  // namespace tunefarm::app
