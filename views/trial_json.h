#pragma once

#include <optional>

#include "choice/result_json.h"
#include "db/run_report.h"

// The one owner of the JSON of trials, for the commands and the dashboard.
namespace tunefarm {

// Returns a trial in full, with its samples, evidence and earlier attempts.
Json json_of(const RunReport& report, const RunReport::Trial& trial);
// Returns the members of a trial that `explain` shows.
Json explained_trial_json(const RunReport& report, const RunReport::Trial& trial);
// Returns the members of a trial that `check` shows for a variant, which it only compiles.
Json compiled_variant_json(const Config& config, const Outcome& outcome);
// Returns the same for the reference, which has no configuration.
Json compiled_reference_json(const Outcome& outcome);

// A row of the dashboard's table of trials.
struct TrialRow {
  size_t number;
  Config config;
  Status status;
  // A trial that passed has a time and a score. One that failed has the index of its cause.
  std::optional<double> time_ms;
  std::optional<double> score;
  std::optional<size_t> cause;
};
Json json_of(const TrialRow& row);

}  // namespace tunefarm
