#pragma once

#include <filesystem>

#include "cli/wall_clock.h"
#include "db/run_report.h"
#include "problem/problem.h"

namespace tunefarm::cli {

// Prints a campaign's results, and explains on standard error each run that has no winner. Returns the exit
// code. It finishes reading the store before it prints, so a caller can retry after a store error.
int print_results(const wire::Progress& campaign, const Problem& problem, StoreReader& store,
                  const std::filesystem::path& data_dir, bool json, const WallClock* wall_clock = nullptr);

}  // namespace tunefarm::cli
