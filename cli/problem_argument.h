#pragma once

#include "cli/commands.h"
#include "problem/files.h"

namespace tunefarm::cli {

// Returns the back end of the first --device flag, or an empty string if there is none.
std::string backend_named(const std::vector<std::string>& devices);

// Returns the files of the problem that PROBLEM or --statement gives. A generated problem is for `backend`,
// or for the default back end if that is empty. Throws InputError.
ProblemFiles files_named(const std::string& problem, const StatementFlags& statement,
                         const std::string& backend, const std::vector<std::string>& sizes,
                         bool as_main_size = false);

}  // namespace tunefarm::cli
