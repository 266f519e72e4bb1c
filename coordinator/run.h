#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/wire/messages.pb.h"
#include "coordinator/ledger.h"
#include "db/store.h"
#include "search/search.h"

namespace tunefarm {

struct Budget {
  std::optional<size_t> trials;
  std::optional<double> seconds;
  std::optional<size_t> patience;  // trials without a better one
  TimeLimits limits;
};

// Work for one lease.
struct Job {
  std::vector<size_t> trials;
  wire::Task task;
};

// A campaign's search on one device class at one size: proposing, the finals, and the profile. It resumes
// from its log. Whatever it writes goes to the batch. Methods throw InputError where the problem is at fault.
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
    double now;
  };

  Run(Setup setup, Store& store, Batch& batch);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  [[nodiscard]] const std::string& device_class() const { return device_class_; }
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] wire::Progress::Run progress() const;

  // It goes on while any one of them allows it. There must be one.
  void set_budgets(std::vector<Budget> budgets);
  // The time budget runs while a trial is leased.
  void pass_time(double now);
  // Does a bounded amount of what needs no worker. True where more of that is left.
  bool advance();

  std::optional<Job> take_job();
  void give_back(const Job& job);
  // Throws MalformedRecord, and changes nothing, for an answer that does not fit the job.
  void complete(const Job& job, const wire::Answer& answer);

 private:
  [[nodiscard]] Config config_of(size_t trial) const { return space_.config_at(search_->points()[trial]); }
  [[nodiscard]] std::vector<Sizes> sizes_to_check(const Config& config) const;
  [[nodiscard]] std::string source_hash() const {
    return setup_.device.is_replay() ? "" : setup_.problem.source.hash;
  }
  [[nodiscard]] std::string key_of(size_t trial) const;
  [[nodiscard]] std::string check_key(const Config& config) const;
  [[nodiscard]] bool within_budget(size_t trial) const;
  [[nodiscard]] bool has_trial_to_lease() const;
  [[nodiscard]] bool search_is_over() const;
  [[nodiscard]] Job job_for(wire::Task::Kind kind, std::vector<size_t> trials) const;

  wire::LogEntry::WarmStart resume_or_begin();
  bool propose();
  std::optional<wire::Outcome> reusable(const std::string& key);
  bool advance_finals();
  void check_launches_fit();
  void log(wire::LogEntry entry);
  void log_measured(size_t trial, const wire::Outcome& outcome, bool reused);
  void log_checked(size_t trial, const wire::Outcome& outcome);
  void publish();
  [[nodiscard]] Profile profile_of(const Ledger::Standing& winner) const;

  Setup setup_;
  Store& store_;
  Batch& batch_;
  std::string device_class_;
  Space space_;
  Opening opening_;
  std::optional<Search> search_;
  std::vector<wire::PriorSummary> prior_summary_;
  Count space_size_;  // infinite where counting would delay the first trial
  Ledger ledger_;
  std::vector<Budget> budgets_;
  TimeLimits limits_;  // the loosest of theirs

  std::map<size_t, Point> logged_points_;  // that the search has yet to replay
  std::set<size_t> waiting_;               // proposed trials that need a worker
  std::set<size_t> measuring_;
  std::set<size_t> to_check_;  // finalists that need a worker
  std::set<size_t> checking_;
  bool to_race_ = false;
  bool racing_ = false;
  size_t begun_ = 0;  // trials below it are finished even past the budget, so that the list has no holes
  bool space_used_up_ = false;
  bool finished_ = false;

  size_t examined_for_fit_ = 0;
  std::set<size_t> launches_that_fit_;
  double now_ = 0;
  double spent_s_ = 0;
  std::string profile_note_;
};

}  // namespace tunefarm
