#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "coordinator/context.h"
#include "coordinator/drift_monitor.h"
#include "coordinator/worker_history.h"
#include "db/run_log.h"
#include "problem/duplicates.h"
#include "search/search.h"

namespace tunefarm {

// Work for one lease.
struct Job {
  std::vector<size_t> trials;
  wire::Task task;
  std::optional<double> known_good_ms;  // set where the worker is on trial, not the configuration
  bool is_vote = false;  // of such a job: only its time is wanted, and passing vouches for nothing
  bool is_repeat = false;
  std::optional<size_t> canary;  // the trial that is the task's canary

  // For a trial's own result: no repeat, check or race, and no test of the worker.
  [[nodiscard]] bool measures_a_trial() const {
    return task.kind() == wire::Task::MEASURE && !is_repeat && !known_good_ms;
  }
};

// Under which a device's results are kept: a recording's are of no source.
inline std::string source_hash_of(const Problem& problem, const Descriptor& device) {
  return device.is_replay() ? "" : problem.source.hash;
}

// The workers that could work for a run: connected, admitted, and neither draining nor in quarantine.
class WorkerPool {
 public:
  virtual ~WorkerPool() = default;
  [[nodiscard]] virtual size_t count(const std::string& device_class) const = 0;
  [[nodiscard]] virtual bool has_other_host_device(const std::string& device_class,
                                                   const std::set<std::string>& host_devices) const = 0;
  [[nodiscard]] virtual bool has(const std::string& worker) const = 0;
  // False while workers may still be on their way back to a new coordinator.
  [[nodiscard]] virtual bool is_settled() const = 0;
};

// A campaign's search on one device class at one size, or its race of given configurations. It resumes from
// its log. Whatever it writes goes to the batch. Methods throw InputError where the problem is at fault.
class Run {
 public:
  struct Setup {
    std::string id;
    std::string campaign;
    const Problem& problem;
    Descriptor device;
    Sizes sizes;
    SearchOptions search;
    bool fresh;  // takes no results from the store
    bool warm;   // learns from other runs
    // Where set, it does not search: these join the candidates that its log has. There must be one in all.
    std::optional<std::vector<Profile::Candidate>> candidates;
    bool first_holds = false;  // the first candidate wins unless it is clearly beaten
    // Why configurations that other runs have found wrong cannot be finalists, by config_key().
    std::map<std::string, std::string> excluded;
  };

  Run(Setup setup, Context& context, const WorkerPool& workers);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] size_t leases() const { return leases_; }
  [[nodiscard]] wire::Progress::Run progress() const;

  // What it has found, once it has finished.
  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] const RunLog& run_log() const { return run_log_; }
  // Those that raced, winner first.
  [[nodiscard]] std::vector<Profile> standings() const;
  // Without samples. Nothing where it was not tried.
  [[nodiscard]] std::optional<Outcome> result_of(const Config& config) const;
  // Whether its race is later than this moment of Unix time.
  [[nodiscard]] bool has_raced_since(int64_t moment) const {
    return has_raced_ || run_log_.raced_at() > moment;
  }

  // Makes it race its finalists once more.
  void race_again();

  // It goes on while any one of them allows it. There must be one.
  void set_budgets(std::vector<wire::Budget> budgets);
  // Does a bounded amount of what needs no worker. True where more of that is left.
  bool advance();

  // Whether take_job() could have something for any worker.
  bool has_work();
  // With a trial to measure, it promises the worker up to `lookahead` more, for it to compile meanwhile.
  std::optional<Job> take_job(const std::string& worker, size_t lookahead);
  void give_back(const Job& job);
  // Throws MalformedRecord for an answer that does not fit the job.
  static void check_answer(const Job& job, const wire::Answer& answer);
  void complete(const Job& job, const wire::Answer& answer, const std::string& worker);

  // What most host devices make the time of a known good trial. A host device's first vote is the one that
  // counts.
  [[nodiscard]] std::optional<double> usual_ms(size_t trial) const;
  void add_vote(size_t trial, const std::string& worker, double time_ms);
  void replace_votes(size_t trial, const std::string& worker, double time_ms) {
    log_vote(trial, worker, time_ms, true);
  }
  // The worker has passed a known good configuration.
  void pass_health_check(const std::string& worker);
  // Has what the worker reported since then measured again.
  void distrust(const std::string& worker, const std::string& reason);
  // Known good configurations with which a worker in quarantine can clear itself.
  [[nodiscard]] std::vector<Job> probation_jobs() const;
  // Whether all who can be asked have been, and make this time of a known good trial a false one.
  [[nodiscard]] bool is_outvoted(size_t trial, double time_ms) const;
  // The worker that failed this known good trial works after all, so the trial may be the unsteady one.
  void set_aside(size_t trial, bool was_brief);

 private:
  // run.cpp: proposing trials, and the log.
  [[nodiscard]] Config config_of(size_t trial) const;
  [[nodiscard]] std::vector<Sizes> sizes_to_check(const Config& config) const;
  [[nodiscard]] size_t proposed() const { return search_ ? search_->points().size() : entered_; }
  [[nodiscard]] std::string key_of(size_t trial) const;
  [[nodiscard]] std::string check_key(const Config& config) const;
  // Until a command has passed, its failures may be of what the workers lack, which may have been installed
  // since.
  [[nodiscard]] bool may_lack_tools() const { return setup_.problem.commands && run_log_.passes() == 0; }
  [[nodiscard]] double spent_s() const;
  [[nodiscard]] bool within_budget(size_t trial) const;
  [[nodiscard]] bool has_trial_to_lease() const;
  [[nodiscard]] bool search_is_over() const;

  [[nodiscard]] wire::Run record_of_run() const;
  void resume_or_begin();
  void add_candidates();
  [[nodiscard]] bool wants_a_trial() const;
  bool propose_next();
  bool take_next_trial();
  void enqueue(size_t trial);
  std::optional<wire::Outcome> reusable(const std::string& key);
  std::optional<wire::Outcome> stored_outcome(const std::string& key) const;
  void check_launches_fit();
  void apply(const wire::LogEntry& entry);
  void log(wire::LogEntry entry);
  [[nodiscard]] wire::LogEntry measured_entry(size_t trial, const wire::Outcome& outcome) const;

  // run_jobs.cpp: leasing jobs, and taking their answers.
  [[nodiscard]] Job job_for(wire::Task::Kind kind, std::vector<size_t> trials) const;
  std::optional<Job> choose_job(const std::string& worker, size_t lookahead);
  Job begin_measuring(size_t trial, const std::string& worker);
  void release(const Job& job);
  static wire::Outcome bounded(const wire::Outcome& sent);
  void log_measured(const Job& job, const wire::Outcome& outcome, double canary_ms);
  void log_checked(size_t trial, const wire::Outcome& outcome, bool reused);

  // run_lookahead.cpp: which worker gets which trial.
  std::vector<size_t> trials_open_to(const std::string& worker, size_t count);
  [[nodiscard]] size_t room_to_look_ahead() const;
  Job begin_next_trial(const std::string& worker, size_t lookahead);

  // run_duplicates.cpp: trials that are the same program.
  std::optional<size_t> earlier_duplicate_of(size_t trial);
  void follow(size_t original, size_t duplicate);
  void release_followers(size_t original);
  void fail_duplicates(size_t original, const wire::Outcome& outcome);

  // run_finals.cpp: repeats, the qualifying round, checks and the race.
  bool advance_finals();
  bool exclude_a_wrong_racer();
  void add_canary(Job& job, const std::string& worker, double share_of_campaign) const;
  bool may_race_on(const std::string& worker);
  std::optional<Job> choose_finals_job(const std::string& worker);
  void log_race(const Job& job, const wire::Answer& answer, const std::string& worker);

  // run_blame.cpp: telling a bad worker from a bad configuration.
  [[nodiscard]] bool has_several_workers() const { return workers_.count(device_class_) > 1; }
  [[nodiscard]] bool is_for_another(size_t trial, const std::string& worker) const;
  [[nodiscard]] bool needs_check(size_t trial) const;
  [[nodiscard]] Job known_good_job(size_t trial) const;
  std::optional<size_t> health_check_trial();
  void log_vote(size_t trial, const std::string& worker, double time_ms, bool is_anew);
  bool is_asked_to_vote(const std::string& worker);
  bool must_prove_itself(const std::string& worker);
  bool retries(size_t trial, const wire::Outcome& outcome, const wire::Answer& answer);
  void retract(const std::string& worker, std::vector<size_t> trials, const std::string& quarantine);
  [[nodiscard]] bool awaits_a_return() const;
  enum class Closing : uint8_t { kWaiting, kReopened, kDone };
  Closing close_accounts();

  // run_results.cpp: what it shows.
  void show_leader();
  [[nodiscard]] Profile profile_of(const RunLog::Standing& winner) const;

  Setup setup_;
  Context& context_;
  const WorkerPool& workers_;
  std::string device_class_;
  Space space_;
  Opening opening_;
  std::optional<Search> search_;
  size_t entered_ = 0;  // candidates that were proposed
  std::vector<wire::PriorSummary> prior_summary_;
  Count space_size_;  // infinite where counting would delay the first trial
  int64_t started_us_ = 0;
  RunLog run_log_;
  WorkerHistory history_;
  DriftMonitor drift_;
  std::optional<DuplicateFinder> duplicates_;
  std::map<std::string, size_t> first_of_duplicates_;
  std::multimap<size_t, size_t> followers_;  // duplicates, by the trial whose result they wait for
  std::vector<wire::Budget> budgets_;
  TimeLimits limits_;  // the loosest of theirs

  std::map<size_t, Point> logged_points_;  // that the search has yet to replay
  std::set<size_t> waiting_;               // proposed trials that need a worker
  std::set<size_t> retried_;               // those that need one again
  std::set<size_t> measuring_;
  std::map<size_t, std::string> promised_;  // waiting trials that a worker is compiling
  std::set<size_t> to_check_;               // finalists that need a worker
  std::set<size_t> checking_;
  std::set<size_t> looked_up_;  // finalists whose check the store was asked for
  std::vector<size_t> to_repeat_;
  std::set<size_t> repeating_;
  std::vector<size_t> to_race_;
  bool is_qualifier_next_ = false;
  bool racing_ = false;
  bool has_raced_ = false;  // since it was made
  std::string failed_racer_;
  size_t leases_ = 0;
  size_t measured_here_ = 0;  // since it was made, and not reused
  size_t begun_ = 0;  // trials below it are finished even past the budget, so that the list has no holes
  bool was_resumed_ = false;
  bool space_used_up_ = false;
  bool catching_up_ = false;
  bool closing_ = false;  // only the workers' last checks are left
  bool finished_ = false;

  std::optional<size_t> health_check_trial_;  // the known good trial
  std::set<size_t> set_aside_;
  size_t votes_leased_ = 0;  // leased
  size_t false_alarms_ = 0;
  bool is_unsteady_ = false;  // no configuration can be called known good

  size_t examined_for_fit_ = 0;
  std::set<size_t> launches_that_fit_;
  // The time budget runs while a trial is leased.
  double spent_before_s_ = 0;
  double measuring_since_ = 0;
  std::optional<double> shown_best_ms_;
};

}  // namespace tunefarm
