#pragma once

#include <set>
#include <string>
#include <vector>

#include "db/store.h"

namespace tunefarm {

// Returns summary runs, with their logs, that can replace the runs whose ids are in `leaving` without
// changing any answer. `runs` must be all the runs of the problem.
Batch summaries_of(StoreReader& store, const std::string& name, std::vector<wire::Run> runs,
                   const std::set<std::string>& leaving);

}  // namespace tunefarm
