#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/run/finals.h"
#include "coordinator/run/leaderboard.h"
#include "coordinator/run/proposer.h"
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

  // Sets the budgets of the submissions that share it, and queues again the failures that might pass now. It
  // must be called before the run advances.
  void set_budgets(std::vector<BudgetLimits> budgets);
  // Makes it race its finalists once more.
  void race_again();

  // Does a bounded amount of what needs no worker. Returns true where more of that is left.
  bool advance();
  // Returns the worker's next job. With a trial, it promises up to `lookahead` more, to be compiled
  // meanwhile. The run must have advanced since its last job was taken or ended.
  std::optional<Job> take_job(const std::string& worker, size_t lookahead);
  // Ends a lease that brought no result for the log. Its work is offered again.
  void give_back(const Job& job);
  // Ends a lease with its result. The job must not test a worker.
  void complete(const Job& job, const JobResult& result, const std::string& worker);

 private:
  void renew_outdated_finals();
  std::optional<Job> choose_job(const std::string& worker, size_t lookahead);
  Job lease_trial(size_t trial, const std::string& worker);
  Job lease_next_trial(const std::string& worker, size_t lookahead);
  void release(const Job& job);
  void log_measured(const Job& job, const TrialResult& result, std::optional<double> canary_ms);

  // Each part may refer to those above it, and to none below.
  RunSetup setup_;
  Context& context_;
  Space space_;
  Opening opening_;
  Budget budget_;
  Journal journal_;
  std::unique_ptr<TrialSource> source_;
  TrialQueue queue_;
  OutcomeCache outcomes_;
  Deduplicator duplicates_;
  JobFactory jobs_;
  Proposer proposer_;
  WorkerHealth health_;
  Finals finals_;
  Leaderboard leaderboard_;
  SignatureCheck signature_check_;

  size_t leases_ = 0;
  bool is_catching_up_ = false;  // the last advance() left work undone
};

}  // namespace tunefarm
