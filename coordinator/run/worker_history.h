#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "common/trial.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

// A worker's machine and device: its name without the part that tells its connection from others.
inline std::string host_device_of(const std::string& worker) { return worker.substr(0, worker.rfind('#')); }

// Who reported what in a run, and how far each worker can be believed. Like the run_log, it is what the log
// adds up to. A worker is vouched for when it passes a known good configuration.
class WorkerHistory {
 public:
  // A failure that was not held against the configuration.
  struct Retry {
    std::string worker;
    Status status;
    bool health_checked = false;
  };
  struct Account {
    // Since the worker was last vouched for:
    std::vector<size_t> reported;
    std::vector<size_t> retried;
    // Since its last success:
    std::vector<size_t> failed;
    size_t streak = 0;  // doubts included

    size_t allowed_streak = 3;  // grows where failures prove to be the configurations'
    bool is_distrusted = false;
    bool has_passed = false;
    bool has_failed = false;
  };

  void apply(const wire::LogEntry& entry);

  [[nodiscard]] const std::vector<Retry>& retries(size_t trial) const;
  // The host devices on which a finalist has passed its check since it was measured.
  [[nodiscard]] const std::set<std::string>& checkers(size_t trial) const;
  [[nodiscard]] const std::string& measurer(size_t trial) const { return *measurers_.at(trial); }
  // The trials whose latest result is this worker's.
  [[nodiscard]] std::vector<size_t> measured_by(const std::string& worker) const;
  // The first time that each of a few host devices gave for a known good trial.
  [[nodiscard]] const std::map<std::string, double>& votes(size_t trial) const;
  [[nodiscard]] const Account& account(const std::string& worker) const;
  [[nodiscard]] const std::map<std::string, Account>& accounts() const { return accounts_; }
  // The workers that have reported something since they were last vouched for.
  [[nodiscard]] const std::set<std::string>& unchecked_workers() const { return unchecked_workers_; }
  // Whether it must pass a known good configuration before it gets another trial.
  [[nodiscard]] bool is_due(const std::string& worker) const;
  // The number of results that each quarantine took back, and its reason, by worker.
  [[nodiscard]] const std::map<std::string, std::pair<size_t, std::string>>& quarantines() const {
    return quarantines_;
  }

 private:
  void note(const std::string& worker, size_t trial, bool passed, bool reused = false);
  void close(const std::string& worker, bool health_checked);

  std::map<std::string, Account> accounts_;
  std::set<std::string> unchecked_workers_;
  std::map<size_t, std::vector<Retry>> retries_;
  std::map<size_t, std::set<std::string>> checkers_;
  std::vector<const std::string*> measurers_;  // keys of accounts_, by trial
  std::map<size_t, std::map<std::string, double>> votes_;
  std::map<std::string, std::pair<size_t, std::string>> quarantines_;
};

// Whether two times of one configuration differ far beyond the noise of a shared machine, and of the clock.
bool disagree(double one_ms, double other_ms, const Descriptor& device);

// Why this answer to a known good configuration condemns the worker, whatever its time; empty where it does
// not. Throws MalformedRecord.
std::string fault_in(const wire::Answer& answer);

}  // namespace tunefarm
