#pragma once

#include <string>
#include <vector>

#include "coordinator/run/job.h"
#include "coordinator/run/trial_source.h"

namespace tunefarm {

// Writes the tasks that a run's workers are sent.
class JobFactory {
 public:
  JobFactory(const RunSetup& setup, Config baseline, const TrialSource& source, const Journal& journal,
             const Budget& budget)
      : setup_(setup), baseline_(std::move(baseline)), source_(source), journal_(journal), budget_(budget) {}

  [[nodiscard]] Job make(JobKind kind, std::vector<size_t> trials) const;

  // Returns a health check or a vote, with a trial that has passed and should take `usual_ms`.
  [[nodiscard]] Job make_worker_test(JobKind kind, size_t trial, double usual_ms) const;
  // Returns a qualifying round or a race, which may sample for about `seconds`.
  [[nodiscard]] Job make_race(JobKind kind, std::vector<size_t> trials, double seconds) const;
  // Returns a finalist's check. It leaves out the derived sizes, and the sizes that `shared` has passed.
  [[nodiscard]] Job make_short_check(size_t trial, const CheckRecord& shared) const;
  // Returns a sanitizer's run of a finalist that has passed its check.
  [[nodiscard]] Job make_sanitizing(size_t trial) const;

  // Has the worker time the canary too, where the run has one. With a share, it waits for interference to
  // pass for up to that share of the time that the run has used: a longer campaign is worth a longer wait.
  void add_canary(Job& job, const std::string& worker, std::optional<double> share_to_wait) const;

 private:
  const RunSetup& setup_;
  Config baseline_;
  const TrialSource& source_;
  const Journal& journal_;
  const Budget& budget_;
};

}  // namespace tunefarm
