#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/run_log.h"
#include "db/store.h"

namespace tunefarm {

// Everything that a log says about one trial.
struct LoggedTrial {
  void apply(const TrialUpdate& update);

  size_t number = 0;
  Config config;
  Outcome outcome;                // after any correction
  bool reused = false;            // its outcome was taken from the store
  std::vector<Outcome> retries;   // failures after which it was tried again
  size_t repeats = 0;             // how often it was timed again after interference
  std::optional<size_t> same_as;  // for a duplicate, the trial whose outcome it shares
};

// A run's log, and those of its trials that have an unretracted result, in order of proposal.
struct RunTrials {
  // Reads the first `length` entries. Throws MalformedRecord.
  static RunTrials read(StoreReader& store, const std::string& run, uint64_t length = StoreReader::kWholeLog);

  RunLog log;
  std::vector<LoggedTrial> trials;
};

// Returns the trial with that number, or null. `trials` must be sorted by number.
const LoggedTrial* find_trial_in(const std::vector<LoggedTrial>& trials, size_t number);

}  // namespace tunefarm
