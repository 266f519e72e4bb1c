#pragma once

#include <functional>

#include "cli/commands.h"
#include "worker/discovery.h"

namespace tunefarm::cli {

// The problem at each size for which these devices' models have a profile, or any device where there are
// none. `files` gives the problem as it is today; for a bare name that it does not know, the store's stands
// in. `dispatch` becomes that of the stored portfolio.
Problem problem_to_recheck(const TuneFlags& flags, const std::vector<ChosenDevice>& devices,
                           const std::function<ProblemFiles()>& files, StoreReader& store,
                           wire::Dispatch& dispatch);

}  // namespace tunefarm::cli
