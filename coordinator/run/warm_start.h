#pragma once

#include "db/store.h"
#include "problem/problem.h"
#include "search/strategy.h"

namespace tunefarm {

// Chooses what a new run learns from: trials of the same problem on other devices, at other sizes or from
// another source, the nearest first. Logs only grow, so their lengths of today freeze the choice.
wire::LogEntry::WarmStart choose_warm_start(Store& store, const Problem& problem, const Descriptor& device,
                                            const Sizes& sizes);

// Those trials as points of `space`. Trials with a value that it lacks are left out, and a parameter that
// they lack takes the baseline's value. `used` receives the sources that had something to teach.
Prior read_prior(Store& store, const wire::LogEntry::WarmStart& chosen, const Space& space,
                 const Point& baseline, std::vector<wire::PriorSummary>& used);

}  // namespace tunefarm
