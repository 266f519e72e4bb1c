#pragma once

#include <functional>
#include <vector>

#include "app/tune_options.h"
#include "db/store.h"

namespace tunefarm::app {

// Returns the problem, loaded at the sizes of --size, or else at each size where these devices' models have a
// profile (any model, if `devices` is empty). `files` gives the problem's current files; for a bare name that
// is not built in, the stored files are used. Sets `dispatch` to match the stored portfolio. Throws if there
// is nothing to recheck.
Problem problem_to_recheck(const TuneOptions& options, const std::vector<ChosenDevice>& devices,
                           const std::function<ProblemFiles()>& files, StoreReader& store,
                           wire::Dispatch& dispatch);

}  // namespace tunefarm::app
