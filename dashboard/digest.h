#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "common/json_value.h"
#include "db/run_result.h"

namespace tunefarm::dashboard {

// A run's trials in a few bytes each. Samples and evidence stay in the log.
class Digest {
 public:
  struct Parameter {
    std::string name;
    std::vector<Value> values;
    std::vector<uint16_t> of_trial;  // indices of the values
    std::unordered_map<int64_t, uint16_t> by_integer;
    std::unordered_map<std::string, uint16_t> by_text;
  };
  struct Trial {
    float spent_s = 0;     // of the search, when it was first measured
    uint32_t entry = 0;    // of the log, that has its configuration
    uint32_t verdict = 0;  // and that which has its outcome
    uint16_t cause = 0;
  };
  // What failures that differ only in their numbers have in common.
  struct Cause {
    Status status;
    std::string text;
  };

  explicit Digest(wire::Run run);

  // Reads what its log, and that of its review, have gained.
  void catch_up(StoreReader& store);

  [[nodiscard]] const wire::Run& run() const { return run_; }
  [[nodiscard]] const RunLog& run_log() const { return run_log_; }
  // A module has too many to keep, so only its first are here.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  [[nodiscard]] const std::vector<Cause>& causes() const { return causes_; }
  // The trials that passed, the best first.
  [[nodiscard]] const std::vector<uint32_t>& ranking() const { return ranking_; }
  [[nodiscard]] const RunResult& result() const { return result_; }

  [[nodiscard]] Config config_of(size_t trial) const;
  // A row of the table of trials.
  [[nodiscard]] Json brief_of(size_t trial) const;
  // All of it, as `tune --json` has it.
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
