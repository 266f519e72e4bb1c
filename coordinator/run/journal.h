#pragma once

#include <functional>
#include <vector>

#include "coordinator/context.h"
#include "coordinator/run/budget.h"
#include "coordinator/run/drift_monitor.h"
#include "coordinator/run/first_results.h"
#include "coordinator/run/setup.h"
#include "coordinator/run/trial_result.h"
#include "coordinator/run/worker_history.h"
#include "db/run_log.h"

namespace tunefarm {

// The one writer of a run's log. Each entry goes to the store, and at once to the states that
// the log adds up to, so that these are the same whether the run has gone on or has been resumed.
class Journal {
 public:
  Journal(const RunSetup& setup, const std::vector<Axis>& axes, Context& context, Budget& budget);

  // Replays the stored log, and shows each entry to `visit`. Stores the run's record where it has none.
  void open(const std::function<void(const wire::LogEntry&)>& visit);
  void append(wire::LogEntry entry);

  [[nodiscard]] bool was_resumed() const { return was_resumed_; }
  [[nodiscard]] const RunLog& results() const { return results_; }
  [[nodiscard]] const WorkerHistory& history() const { return history_; }
  // Only the search of an adaptive strategy has these.
  [[nodiscard]] const FirstResults& first_results() const { return first_results_.value(); }
  [[nodiscard]] const DriftMonitor& drift() const { return drift_; }
  [[nodiscard]] const DriftMonitor::Verdict& drift_verdict() const { return drift_.verdict(results_); }

 private:
  void apply(const wire::LogEntry& entry);
  void store_record();

  const RunSetup& setup_;
  const std::vector<Axis>& axes_;
  Context& context_;
  Budget& budget_;
  RunLog results_;
  WorkerHistory history_;
  DriftMonitor drift_;
  std::optional<FirstResults> first_results_;
  int64_t started_us_ = 0;
  bool was_resumed_ = false;
};

// These return the log entries for a trial's result.
wire::LogEntry measured_entry(size_t trial, const Config& config, const TrialResult& result);
wire::LogEntry checked_entry(size_t trial, const TrialResult& result, bool is_reused);
wire::LogEntry sanitized_entry(size_t trial, const Outcome& outcome, bool is_reused);
wire::LogEntry retried_entry(size_t trial, const TrialResult& result, bool blames_problem);
// Returns the entry for a trial whose compile a search will not wait for.
wire::LogEntry slow_compile_entry(size_t trial, double at_least_ms);
// These return the entries for a trial that another run has found wrong, and for a search's verdict against
// its default configuration.
wire::LogEntry exclusion_entry(size_t trial, const std::string& reason);
wire::LogEntry suspicion_entry(const std::string& reason);

}  // namespace tunefarm
