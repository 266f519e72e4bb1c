#pragma once

#include <set>
#include <string>
#include <vector>

#include "db/store.h"

namespace tunefarm {

// Runs, with their logs, that can take the place of a problem's `leaving` ones without changing an answer.
// `runs` are all of the problem's.
Batch summaries_of(StoreReader& store, const std::string& name, std::vector<wire::Run> runs,
                   const std::set<std::string>& leaving);

}  // namespace tunefarm
