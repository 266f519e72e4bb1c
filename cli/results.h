#pragma once

#include <string>
#include <vector>

#include "common/problem/problem.h"
#include "coordinator/report.h"

namespace tunefarm::cli {

// Prints a finished campaign, and explains on standard error each run without a winner. Returns the exit
// code.
int print_results(const std::string& campaign, const Problem& problem, const std::vector<RunReport>& reports,
                  bool json);

}  // namespace tunefarm::cli
