#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "common/trial.h"
#include "coordinator/run/job.h"

namespace tunefarm {

// Returns a worker's machine and device: its name without the suffix that identifies the connection.
inline std::string host_device_of(const std::string& worker) { return worker.substr(0, worker.rfind('#')); }

// Records which worker reported what in a run, and how far each can be trusted. Like RunLog, its state
// derives only from the run's log. A worker passes a health check by passing a known good configuration.
class WorkerHistory {
 public:
  // A failure that was not held against the configuration.
  struct Retry {
    std::string worker;
    Status status;
    bool health_checked = false;  // the worker has passed a health check since
  };
  // One worker's record in this run.
  struct Account {
    // These two hold trials since the worker's last health check.
    std::vector<size_t> reported;
    std::vector<size_t> retried;
    // These two hold the failures since its last success.
    std::vector<size_t> failed;
    size_t streak = 0;  // includes retried failures

    size_t allowed_streak = 3;  // doubles when the configurations prove to be at fault
    bool is_distrusted = false;
    bool has_passed = false;
    bool has_failed = false;
  };

  void apply(const wire::LogEntry& entry);

  [[nodiscard]] const std::vector<Retry>& retries(size_t trial) const;
  // The host devices on which a finalist has passed its check since it was measured.
  [[nodiscard]] const std::set<std::string>& checkers(size_t trial) const;
  // Returns the worker that gave the trial's latest result, or nothing if no worker gave it. The trial must
  // have a result.
  [[nodiscard]] std::optional<std::string> measurer(size_t trial) const;
  // The trials whose latest result is this worker's.
  [[nodiscard]] std::vector<size_t> measured_by(const std::string& worker) const;
  // Returns the first time, in ms, that each of a few host devices measured for a known good trial.
  [[nodiscard]] const std::map<std::string, double>& votes(size_t trial) const;
  [[nodiscard]] const Account& account(const std::string& worker) const;
  [[nodiscard]] const std::map<std::string, Account>& accounts() const { return accounts_; }
  // Returns the workers that have reported something since their last health check.
  [[nodiscard]] const std::set<std::string>& unchecked_workers() const { return unchecked_workers_; }
  // Whether the worker must pass a health check before it gets another trial.
  [[nodiscard]] bool is_due(const std::string& worker) const;
  // Returns, by worker, the number of results that its quarantines retracted, and the latest reason.
  [[nodiscard]] const std::map<std::string, std::pair<size_t, std::string>>& quarantines() const {
    return quarantines_;
  }

 private:
  void note(const std::optional<std::string>& worker, size_t trial, bool passed, bool is_neutral = false);
  void close(const std::string& worker, bool health_checked);

  std::map<std::string, Account> accounts_;
  std::set<std::string> unchecked_workers_;
  std::map<size_t, std::vector<Retry>> retries_;
  std::map<size_t, std::set<std::string>> checkers_;
  std::vector<const std::string*>
      measurers_;  // keys of accounts_, by trial; null where no worker gave the result
  std::map<size_t, std::map<std::string, double>> votes_;
  std::map<std::string, std::pair<size_t, std::string>> quarantines_;
};

// Whether two times of one configuration differ far beyond the noise of a shared machine, and of the clock.
bool disagree(double one_ms, double other_ms, const Descriptor& device);

// Returns why this result of a health check shows a faulty worker, regardless of the measured time, if it
// does.
std::optional<std::string> fault_in(const JobResult& result);

}  // namespace tunefarm
