#pragma once

#include "db/store.h"
#include "problem/problem.h"
#include "search/strategy.h"

namespace tunefarm {

// Chooses what a new run learns from: trials of the same problem on other devices, at other sizes or from
// another source, the nearest first. Logs only grow, so recording their current lengths freezes the choice.
wire::LogEntry::WarmStart choose_warm_start(StoreReader& store, const Problem& problem,
                                            const Descriptor& device, const Sizes& sizes);

// Reads the chosen trials as points of `space`. A trial with a value outside the space is left out, and a
// parameter that a trial lacks takes the baseline's value. `used` receives a summary of each source that was
// kept, which takes at least two points with different results.
Prior read_prior(StoreReader& store, const wire::LogEntry::WarmStart& chosen, const Space& space,
                 const Point& baseline, std::vector<wire::PriorSummary>& used);

}  // namespace tunefarm
