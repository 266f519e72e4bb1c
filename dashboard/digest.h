#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "common/json_value.h"
#include "db/run_result.h"

namespace tunefarm::dashboard {

// A compact index of a run's trials, a few bytes each, which follows the run's log as it grows. Samples and
// evidence stay in the log, and are read on demand.
class Digest {
 public:
  // One parameter's value in every trial, dictionary-encoded.
  struct Parameter {
    std::string name;
    std::vector<Value> values;
    std::vector<uint16_t> of_trial;  // for each trial, an index into `values`
    std::unordered_map<int64_t, uint16_t> by_integer;
    std::unordered_map<std::string, uint16_t> by_text;
  };
  struct Trial {
    float spent_s = 0;     // the search's time spent when this trial was first measured
    uint32_t entry = 0;    // the index of the log entry with its configuration
    uint32_t verdict = 0;  // the index of the log entry with its outcome
    uint16_t cause = 0;    // for a failure, an index into causes()
  };
  // A group of failures with the same status, whose messages differ only in their numbers.
  struct Cause {
    Status status;
    std::string text;
  };

  explicit Digest(wire::Run run);

  // Reads the new entries of the run's log and of its review's. If applying them fails, the digest is
  // emptied, so that the next call starts again.
  void catch_up(StoreReader& store);

  [[nodiscard]] const wire::Run& run() const { return run_; }
  [[nodiscard]] const RunLog& run_log() const { return run_log_; }
  // Returns at most the first kMaxParameters parameters, because an HLO module has too many to keep.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  [[nodiscard]] const std::vector<Cause>& causes() const { return causes_; }
  // Returns the trials that passed, the best first.
  [[nodiscard]] const std::vector<uint32_t>& ranking() const { return ranking_; }
  [[nodiscard]] const RunResult& result() const { return result_; }

  // Returns the trial's values of parameters(), which may be only a part of its configuration.
  [[nodiscard]] Config config_of(size_t trial) const;
  // Returns the trial's row in the table of trials.
  [[nodiscard]] Json brief_of(size_t trial) const;
  // Reads the trial from the log and returns it in full, in the format of `tune --json`.
  [[nodiscard]] Json whole_of(StoreReader& store, size_t trial) const;

 private:
  void apply(const wire::LogEntry& entry);
  void note_config(size_t trial, const wire::Settings& config);
  void note_cause(Trial& trial, const wire::Outcome& outcome);
  void rank_trials();
  [[nodiscard]] LoggedTrial read_trial(StoreReader& store, size_t trial) const;

  wire::Run run_;
  RunLog run_log_;
  std::vector<Parameter> parameters_;
  std::vector<Trial> trials_;
  std::vector<Cause> causes_;
  std::unordered_map<std::string, uint16_t> cause_by_pattern_;
  std::vector<uint32_t> ranking_;
  RunTrials review_;
  RunResult result_;
};

}  // namespace tunefarm::dashboard
