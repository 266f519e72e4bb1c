#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/run_log.h"
#include "db/store.h"

namespace tunefarm {

// All that a log says of one trial.
struct LoggedTrial {
  void apply(const TrialUpdate& update);

  size_t number = 0;
  Config config;
  Outcome outcome;  // after any correction
  bool reused = false;
  std::vector<Outcome> retries;  // failures after which it was tried again
  size_t repeats = 0;            // after slow spells
  std::optional<size_t> same_as;
};

// A run's log with the trials that stand, in the order of proposal.
struct RunTrials {
  // Reads the first `length` entries. Throws MalformedRecord.
  static RunTrials read(StoreReader& store, const std::string& run, uint64_t length = StoreReader::kWholeLog);

  RunLog log;
  std::vector<LoggedTrial> trials;
};

// Null where no such trial stands.
const LoggedTrial* find_trial_in(const std::vector<LoggedTrial>& trials, size_t number);

}  // namespace tunefarm
