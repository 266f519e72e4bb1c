#pragma once

#include "cli/commands.h"
#include "problem/files.h"

namespace tunefarm::cli {

// That of the first --device flag; empty without one.
std::string backend_named(const std::vector<std::string>& devices);

// The files that PROBLEM or --statement gives. What is generated is for `backend`, or the default one. Throws
// InputError.
ProblemFiles files_named(const std::string& problem, const StatementFlags& statement,
                         const std::string& backend, const std::vector<std::string>& sizes,
                         bool as_main_size = false);

}  // namespace tunefarm::cli
