#pragma once

#include <filesystem>

#include "cli/wall_clock.h"
#include "db/run_report.h"
#include "problem/problem.h"

namespace tunefarm::cli {

// Prints what a campaign has found, and explains on standard error each run without a winner. Returns the
// exit code. It reads all from the store before it prints anything.
int print_results(const wire::Progress& campaign, const Problem& problem, StoreReader& store,
                  const std::filesystem::path& data_dir, bool json, const WallClock* wall_clock = nullptr);

}  // namespace tunefarm::cli
