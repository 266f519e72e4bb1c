#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/roofline.h"
#include "app/wall_clock.h"
#include "common/profile.h"
#include "db/run_report.h"

namespace tunefarm::app {

// What a campaign has found, as `tune` and `submit --wait` show it.
struct CampaignResults {
  struct Run {
    RunReport report;
    std::optional<Roofline> roofline;
    std::vector<Sizes> checked_sizes;       // those of the problem's own at which the winner passed
    std::optional<size_t> cut_short_after;  // as in the winner's profile
    size_t stored_trials = 0;               // those that this command did not have to measure

    // Returns whether the run has ended without a winner.
    [[nodiscard]] bool has_failed() const { return report.finished && report.standings.empty(); }
  };

  std::string campaign;
  Problem problem;
  std::vector<Run> runs;
  std::vector<Portfolio> portfolios;
  std::optional<WallClock> wall_clock;

  [[nodiscard]] bool is_finished() const;
  [[nodiscard]] bool has_failed_run() const;
  // Returns whether some variant has passed, and no run has failed.
  [[nodiscard]] bool has_succeeded() const;
};

// The lengths of runs' logs at one moment, by the run's id.
using LogLengths = std::map<std::string, uint64_t>;
// Returns those of the runs that a campaign for this problem may take up again.
LogLengths log_lengths_of(const Problem& problem, StoreReader& store);

// Reads a campaign's results as of the given progress. `before` is from before it was submitted. Throws
// StoreError if the store lacks a part of them.
CampaignResults read_results(const wire::Progress& campaign, const Problem& problem, const LogLengths& before,
                             StoreReader& store, const std::filesystem::path& data_dir,
                             const Reporter& reporter);

}  // namespace tunefarm::app
