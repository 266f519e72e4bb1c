#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "coordinator/run/deduplicator.h"
#include "coordinator/run/job_factory.h"
#include "coordinator/run/worker_pool.h"

namespace tunefarm {

// Tells a bad worker from a bad configuration, within one run; docs/lab.md gives the rules.
//
// A failure that may be the worker's is retried. A worker with a streak of failures, or many results, must
// pass a health check: it measures a known good trial. If it fails that, what it has reported since its last
// one is retracted. The time that the known good trial should take is the median vote of a few host devices.
class WorkerHealth {
 public:
  // How far the run has got, which decides who is due for a health check.
  enum class Stage : uint8_t { kSearch, kFinals, kLastChecks };
  enum class Clearance : uint8_t {
    kWaiting,   // a worker has yet to pass its last health check
    kReopened,  // a result was taken back, so the run has more to do
    kDone,
  };

  WorkerHealth(const RunSetup& setup, Journal& journal, const JobFactory& jobs, OutcomeCache& outcomes,
               Deduplicator& duplicates, TrialQueue& queue, const WorkerPool& workers);

  // Returns a health check or a vote, where the worker is due for one before any other job.
  std::optional<Job> take_job(const std::string& worker, Stage stage);
  void release(const Job& job);
  // Returns other known good trials, by any of which a worker can leave quarantine.
  [[nodiscard]] std::vector<Job> probation_jobs() const;
  void pass_health_check(const std::string& worker);
  // Retracts what the worker has reported since its last health check, to be measured again.
  void distrust(const std::string& worker, const std::string& reason);
  // Chooses another known good trial, since a worker that failed this one has proved to work. If that keeps
  // happening after brief quarantines, the kernel itself is taken to be unsteady, and health checks end.
  void set_aside(size_t trial, bool was_brief);
  [[nodiscard]] bool is_kernel_unsteady() const { return is_kernel_unsteady_; }

  // Returns the time that a known good trial should take; nothing where it has no vote and no result.
  [[nodiscard]] std::optional<double> usual_ms(size_t trial) const;
  // Only a host device's first vote counts.
  void add_vote(size_t trial, const std::string& worker, double time_ms);
  // Drops the earlier votes, where the whole device class has changed its speed.
  void replace_votes(size_t trial, const std::string& worker, double time_ms);
  // Returns whether all who can vote have done so, and make this time a false one.
  [[nodiscard]] bool is_outvoted(size_t trial, double time_ms) const;

  // Logs the failure as one to try again, and returns true, unless it is final.
  bool retry_failure(size_t trial, const TrialResult& result, bool blames_problem);
  // Returns whether a retry or a second check of this trial should wait for another worker.
  [[nodiscard]] bool is_for_another(size_t trial, const std::string& worker) const;
  // A finalist is checked on two host devices where the fleet has them: no health check exposes a worker that
  // passes what is wrong, but a second opinion does.
  [[nodiscard]] bool needs_check(size_t trial) const;
  [[nodiscard]] bool has_several_workers() const { return workers_.count(device_class_) > 1; }
  [[nodiscard]] bool has_host_device_beside(const std::set<std::string>& host_devices) const {
    return workers_.has_other_host_device(device_class_, host_devices);
  }

  // Before a profile is stored, each worker that had a hand in it passes one more health check.
  Clearance clear_workers();

 private:
  std::optional<size_t> choose_known_good_trial();
  [[nodiscard]] Job known_good_job(JobKind kind, size_t trial) const;
  [[nodiscard]] bool is_due_for_health_check(const std::string& worker, Stage stage) const;
  [[nodiscard]] bool is_vote_wanted(size_t trial, const std::string& worker) const;
  void log_vote(size_t trial, const std::string& worker, double time_ms, bool replaces_others);
  void retract(const std::string& worker, std::vector<size_t> trials,
               const std::optional<std::string>& quarantine);
  [[nodiscard]] bool awaits_a_return() const;
  bool fail_a_finalist_that_was_wrong_once();

  const Descriptor& device_;
  std::string device_class_;
  Journal& journal_;
  const RunLog& results_;
  const WorkerHistory& history_;
  const JobFactory& jobs_;
  OutcomeCache& outcomes_;
  Deduplicator& duplicates_;
  TrialQueue& queue_;
  const WorkerPool& workers_;

  std::optional<size_t> known_good_;
  std::set<size_t> set_aside_;
  size_t votes_leased_ = 0;
  size_t false_alarms_ = 0;
  bool is_kernel_unsteady_ = false;
};

}  // namespace tunefarm
