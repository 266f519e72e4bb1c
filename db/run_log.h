#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/profile.h"
#include "common/wire/records.pb.h"

namespace tunefarm {

// What one log entry says about one trial. It points into the entry, which must outlive it.
struct TrialUpdate {
  enum class Kind : uint8_t {
    kMeasured,     // a result, which replaces any earlier one
    kPassedCheck,  // a finalist passed its check at every size
    kSanitized,    // a sanitizer found nothing in a finalist, or none could run it
    kFailedCheck,  // a finalist failed in a check, a race or a sanitizer; the failure becomes its result
    kExcluded,     // like kFailedCheck, but another run found it wrong
    kRetried,      // a failure that does not count, as the trial is tried again
  };

  // Returns nothing for an entry that is not about a single trial.
  static std::optional<TrialUpdate> of(const wire::LogEntry& entry);
  [[nodiscard]] bool sets_result() const {
    return kind == Kind::kMeasured || kind == Kind::kFailedCheck || kind == Kind::kExcluded;
  }

  Kind kind;
  size_t trial;
  const wire::Outcome* outcome;
  const wire::LogEntry::Measured* measured = nullptr;  // set only for kMeasured
};

// The state of a run, built by applying its log's entries in order. It is the only interpreter of logs: the
// coordinator, every command and page, exports, warm starts and pruning all use it. It keeps a few bytes per
// trial; configurations, samples and evidence stay in the log. Accessors for a trial's result require a trial
// below extent().
class RunLog {
 public:
  static constexpr size_t kFinalists = 5;
  static constexpr size_t kBaselineTrial = 0;  // of a search: the default configuration

  // One trial's result in a race.
  struct Standing {
    size_t trial;
    Timing timing;
    bool is_tie = false;  // it could not be told from the winner, and so has the winner's time
  };

  // Applies the next entry, and returns what it says about a single trial, if anything. Throws
  // MalformedRecord if it is inconsistent with the earlier entries.
  std::optional<TrialUpdate> apply(const wire::LogEntry& entry);

  [[nodiscard]] bool is_measured(size_t trial) const {
    return trial < trials_.size() && trials_[trial].measured;
  }
  [[nodiscard]] bool is_checked(size_t trial) const { return trials_[trial].checked; }
  [[nodiscard]] bool is_excluded(size_t trial) const { return trials_[trial].excluded; }
  [[nodiscard]] Status status(size_t trial) const { return trials_[trial].status; }
  // Returns whether the trial's measurement got as far as comparing its outputs.
  [[nodiscard]] bool has_run(size_t trial) const { return trials_[trial].has_run; }
  // Returns, by trial, the first wrong elements of each wrong measurement that names some.
  [[nodiscard]] const std::map<size_t, std::vector<WrongElement>>& wrong_elements() const {
    return wrong_elements_;
  }

  // Returns what the trial's check established, or null. A check of release e5c1650 left no record.
  [[nodiscard]] const CheckRecord* check_of(size_t trial) const;
  // Returns whether the trial's check says that the device cannot do the declared work in so short a time.
  [[nodiscard]] bool is_below_floor(size_t trial, double time_ms) const;
  // Returns whether a simulated device has interpreted the trial in its check.
  [[nodiscard]] bool was_interpreted(size_t trial) const { return trials_[trial].was_interpreted; }
  // Returns what became of sanitizing the trial, or null if that has not been tried or has failed it.
  [[nodiscard]] const Sanitizing* sanitizing_of(size_t trial) const;
  // Returns whether the trial must be sanitized before it can win. Its passed check says so. Those of release
  // e5c1650 do not, so its runs stay finished.
  [[nodiscard]] bool awaits_sanitizer(size_t trial) const {
    return trials_[trial].needs_sanitizer && !sanitizings_.contains(trial);
  }
  // Returns whether a sanitizer has failed some trial.
  [[nodiscard]] bool has_hazard() const { return has_hazard_; }

  // Returns whether a race has corrected the trial's time.
  [[nodiscard]] bool is_corrected(size_t trial) const { return trials_[trial].corrected; }
  // The time and the score come from the trial's own measurement, unless they were corrected.
  [[nodiscard]] double time_ms(size_t trial) const { return trials_[trial].time_ms; }
  [[nodiscard]] double score(size_t trial) const { return trials_[trial].score; }
  // Returns false if scores are the costs of an objective other than time.
  [[nodiscard]] bool ranks_by_time() const { return ranks_by_time_; }
  // Returns when the trial last passed a check or gave a wrong result, in microseconds of Unix time, or 0 if
  // that is unknown.
  [[nodiscard]] int64_t judged_at_us(size_t trial) const;
  // Returns the trials whose results were retracted. They still count as measured, because the strategy has
  // seen them.
  [[nodiscard]] const std::set<size_t>& voided() const { return voided_; }
  // A trial stands if it has a result that was not retracted.
  [[nodiscard]] bool stands(size_t trial) const { return is_measured(trial) && !voided_.contains(trial); }
  [[nodiscard]] bool passed(size_t trial) const { return stands(trial) && status(trial) == Status::kOk; }
  [[nodiscard]] size_t passes() const { return ranking_.size(); }
  // Returns the score of a trial's first result, which no correction changes. It is infinite for a failure.
  [[nodiscard]] double observed(size_t trial) const { return trials_[trial].observed; }

  // All trials below prefix() are measured, and none from extent() on is.
  [[nodiscard]] size_t prefix() const { return prefix_; }
  [[nodiscard]] size_t extent() const { return trials_.size(); }
  // Returns the last trial of the prefix whose observed score beat all before it.
  [[nodiscard]] size_t last_improvement() const { return last_improvement_; }
  [[nodiscard]] size_t done() const { return done_; }
  [[nodiscard]] size_t failed() const { return done_ - ranking_.size() - voided_.size(); }
  [[nodiscard]] size_t log_length() const { return log_length_; }
  [[nodiscard]] double spent_s() const { return spent_s_; }
  // Returns the Unix time of the last measurement or race, or 0 if none is dated.
  [[nodiscard]] int64_t last_active() const { return last_active_; }
  // A finalist's failure at a derived size counts too.
  [[nodiscard]] bool has_wrong_result() const { return has_wrong_result_; }
  // Returns why the search ended by blaming its default configuration, if it did. The default was the
  // reference, so the run has no winner, and its results say nothing about any variant.
  [[nodiscard]] const std::optional<std::string>& suspicion() const { return suspicion_; }
  [[nodiscard]] std::optional<size_t> leader() const;
  [[nodiscard]] std::optional<double> best_ms() const;
  // Returns the failures that a run may have to act on: time-outs and misfit launches.
  [[nodiscard]] const std::map<size_t, Outcome>& open_failures() const { return open_failures_; }

  // Returns the failed trials that might pass on another machine, or with more memory.
  [[nodiscard]] const std::set<size_t>& machine_bound() const { return machine_bound_; }

  // Returns the earlier runs from which this one was warm-started, if any.
  [[nodiscard]] const wire::LogEntry::WarmStart& warm_start() const { return warm_start_; }
  // Returns the configurations that the run was given to try, indexed by trial. A search has none.
  [[nodiscard]] const std::vector<Profile::Candidate>& candidates() const { return candidates_; }
  [[nodiscard]] bool is_search() const { return candidates_.empty(); }

  // Returns up to `maximum` of the trials that passed, the best first. A duplicate is left out if its
  // original passed.
  [[nodiscard]] std::vector<size_t> leaders(size_t maximum) const;
  // Returns the trials that took their result from `original`.
  [[nodiscard]] std::set<size_t> duplicates_of(size_t original) const {
    return duplicates_.contains(original) ? duplicates_.at(original) : std::set<size_t>();
  }
  // Returns whether a qualifying round has been held since a trial last passed or was retracted.
  [[nodiscard]] bool has_had_qualifier() const { return !qualifier_.empty(); }
  // Returns the trials that go to the finals. A search sends up to kFinalists: the best of its qualifying
  // round, if it had one, then its leaders. A run of given candidates sends those that came with a time, and
  // those of the others that have a chance.
  [[nodiscard]] std::vector<size_t> finalists() const;
  // Returns the finalists and a search's baseline, which races with them so that a speed-up compares times
  // taken under the same conditions. A baseline that is both long-running and far behind is left out.
  [[nodiscard]] std::vector<size_t> racers() const;
  // Returns whether the current racers have yet to be checked and raced.
  [[nodiscard]] bool needs_race() const;
  // Returns the result of the race of the current finalists, winner first, or an empty list if they have not
  // raced. No score in it is below the winner's.
  [[nodiscard]] std::vector<Standing> current_race() const;
  // Returns that race's winner, if it awaits a sanitizer.
  [[nodiscard]] std::optional<size_t> unsanitized_winner() const;
  // Returns the run's result: the current race, or an empty list while its winner awaits a sanitizer.
  [[nodiscard]] std::vector<Standing> standings() const;
  // Returns the result of the last race, even if the finalists have changed since.
  [[nodiscard]] const std::vector<Standing>& last_race() const { return race_; }
  [[nodiscard]] int64_t raced_at() const { return raced_at_; }
  [[nodiscard]] bool never_settled() const { return never_settled_; }

 private:
  struct Trial {
    double observed = 0;
    double score = 0;
    double time_ms = 0;
    bool was_costly = false;  // timing it took long by the wall clock, as starting a program may
    Status status = Status::kOk;
    bool measured = false;
    bool checked = false;
    bool excluded = false;
    bool has_run = false;
    bool corrected = false;
    bool needs_sanitizer = false;
    bool was_interpreted = false;
  };

  void apply_update(const TrialUpdate& update, int64_t at_us);
  void apply_passed_check(size_t trial, const wire::Outcome& outcome);
  void record(size_t index, const Outcome& outcome);
  void unrank(size_t index);
  void require_measured(size_t trial) const;
  void require_candidate(const wire::LogEntry::Measured& measured) const;
  [[nodiscard]] std::vector<Standing> standings_in(const wire::LogEntry::Raced& raced) const;
  [[nodiscard]] std::vector<size_t> finalists_of_search() const;
  [[nodiscard]] std::vector<size_t> finalists_among_candidates() const;
  [[nodiscard]] bool has_raced(const std::vector<size_t>& trials) const;

  std::vector<Trial> trials_;
  std::set<std::pair<double, size_t>> ranking_;  // the score and number of each trial that passed
  std::map<size_t, Outcome> open_failures_;
  std::map<size_t, int64_t> judged_at_us_;
  std::map<size_t, std::vector<WrongElement>> wrong_elements_;
  std::map<size_t, CheckRecord> checks_;
  std::map<size_t, Sanitizing> sanitizings_;
  std::optional<std::string> suspicion_;
  std::set<size_t> voided_;
  std::set<size_t> machine_bound_;
  std::map<size_t, size_t> originals_;             // by duplicate trial
  std::map<size_t, std::set<size_t>> duplicates_;  // by original trial
  std::vector<Standing> qualifier_;
  std::vector<Standing> race_;
  bool never_settled_ = false;
  bool ranks_by_time_ = true;
  bool has_wrong_result_ = false;
  bool has_hazard_ = false;
  int64_t raced_at_ = 0;
  int64_t last_active_ = 0;
  wire::LogEntry::WarmStart warm_start_;
  std::vector<Profile::Candidate> candidates_;
  size_t prefix_ = 0;
  size_t last_improvement_ = 0;
  size_t done_ = 0;
  size_t log_length_ = 0;
  double spent_s_ = 0;
};

}  // namespace tunefarm
