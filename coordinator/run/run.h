#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/run/finals.h"
#include "coordinator/run/leaderboard.h"
#include "coordinator/run/search_share.h"
#include "coordinator/run/signature_check.h"

namespace tunefarm {

// A campaign's search on one device class at one size, or its race of given configurations. It gives out
// jobs, and passes their answers to the part that they concern. It resumes from its log, and whatever it
// writes goes to the core's transaction. Methods throw InputError where the problem is at fault.
class Run {
 public:
  Run(RunSetup setup, Context& context, const WorkerPool& workers);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  [[nodiscard]] const RunSetup& setup() const { return setup_; }
  [[nodiscard]] const RunLog& run_log() const { return journal_.results(); }
  [[nodiscard]] const Leaderboard& leaderboard() const { return leaderboard_; }
  WorkerHealth& health() { return health_; }
  // Only a search has this. Its trials are proposed through it.
  SearchShare& search() { return search_.value(); }
  [[nodiscard]] const TrialDispatcher& dispatcher() const { return dispatcher_; }
  [[nodiscard]] const TrialQueue& queue() const { return queue_; }

  [[nodiscard]] bool finished() const { return finals_.phase() == Finals::Phase::kFinished; }
  [[nodiscard]] size_t leases() const { return leases_; }
  // Returns the winner's time once the run has finished, and until then the best so far.
  [[nodiscard]] std::optional<double> best_ms() const;
  // Returns whether some worker could get a job, as of the last advance().
  [[nodiscard]] bool has_work() const;
  [[nodiscard]] wire::Progress::Run progress() const;
  // Returns whether its race is later than this moment of Unix time.
  [[nodiscard]] bool has_raced_since(int64_t moment) const {
    return finals_.has_raced() || run_log().raced_at() > moment;
  }

  // These return whether any trial has ended since the run was made, and whether its first on a device is
  // under way. That one pays for starting a runner, for the buffers and for the reference.
  [[nodiscard]] bool has_ended_a_trial() const { return has_ended_a_trial_; }
  [[nodiscard]] bool is_setting_up() const { return queue_.has_leases() && !has_used_a_device_; }

  // Sets the budgets of the submissions that share it, and queues again the failures that might pass now. It
  // must be called before the run advances.
  void set_budgets(std::vector<BudgetLimits> budgets);
  // Makes it race its finalists once more.
  void race_again();

  // Does a bounded amount of what needs no worker. Returns true where more of that is left.
  bool advance();
  // Returns the worker's next job. Of the waiting trials, it considers those that `is_ready` passes. The run
  // must have advanced since its last job was taken or ended.
  std::optional<Job> take_job(const WorkerTraits& worker, const TrialDispatcher::Filter& is_ready);
  // Notes for how long a leased job has been compiling. Returns false if it is no longer worth waiting for.
  bool note_compiling(const Job& job, double compiled_ms);
  // Ends a lease that brought no result for the log. Its work is offered again.
  void give_back(const Job& job);
  // Ends a lease with its result. The job must not test a worker.
  void complete(const Job& job, const JobResult& result, const std::string& worker);

  // Returns the program_key() of a trial that is open.
  const std::string& program_of(size_t trial);
  // Returns the task that compiles a trial's program.
  [[nodiscard]] wire::Task build_task(size_t trial) const;
  // Ends a waiting trial with the failure of a compiler that worked ahead, so that no device repeats it.
  void fail_unbuilt(size_t trial, const Outcome& failure, const std::string& worker);

 private:
  std::unique_ptr<TrialSource> open_source();
  void renew_outdated_finals();
  [[nodiscard]] bool are_trials_done() const;
  std::optional<Job> choose_job(const WorkerTraits& worker, const TrialDispatcher::Filter& is_ready);
  Job lease_trial(size_t trial, const std::string& worker);
  Job lease_with_upcoming(const std::vector<size_t>& trials, const std::string& worker);
  void pace_own_clock();
  void release(const Job& job);
  void log_measured(const Job& job, const TrialResult& result, std::optional<double> canary_ms);

  // Each part may refer to those above it, and to none below.
  RunSetup setup_;
  Context& context_;
  std::shared_ptr<const Space> space_;
  Opening opening_;
  Budget budget_;
  Journal journal_;
  std::unique_ptr<TrialSource> source_;
  TrialQueue queue_;
  OutcomeCache outcomes_;
  Deduplicator duplicates_;
  JobFactory jobs_;
  TrialDispatcher dispatcher_;
  std::optional<SearchShare> search_;
  WorkerHealth health_;
  Finals finals_;
  Leaderboard leaderboard_;
  SignatureCheck signature_check_;

  std::map<size_t, std::string> programs_;  // by open trial
  size_t leases_ = 0;
  bool has_ended_a_trial_ = false;
  bool has_used_a_device_ = false;
  bool is_catching_up_ = false;  // the last advance() left work undone
};

}  // namespace tunefarm
