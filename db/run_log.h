#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/profile.h"
#include "common/wire/records.pb.h"

namespace tunefarm {

// What one entry of a log says of one trial. It points into the entry.
struct TrialUpdate {
  enum class Kind : uint8_t {
    kMeasured,     // a result, which replaces any earlier one
    kPassedCheck,  // as a finalist, at every size
    kFailedCheck,  // as a finalist, in a check or a race; this failure becomes its result
    kExcluded,     // likewise, but it was another run that found it wrong
    kRetried,      // a failure that does not count, as the trial is tried again
  };

  // Nothing for an entry that is not about a single trial.
  static std::optional<TrialUpdate> of(const wire::LogEntry& entry);
  [[nodiscard]] bool sets_result() const { return kind != Kind::kPassedCheck && kind != Kind::kRetried; }

  Kind kind;
  size_t trial;
  const wire::Outcome* outcome;
  const wire::LogEntry::Measured* measured = nullptr;  // of kMeasured
};

// The one reader of a run's log: the state that its entries add up to. The coordinator, every command and
// page, exports, warm starts and pruning ask it. It keeps a few bytes a trial; configurations, samples and
// evidence stay in the log.
class RunLog {
 public:
  static constexpr size_t kFinalists = 5;
  static constexpr size_t kBaselineTrial = 0;  // of a search: the default configuration

  struct Standing {
    size_t trial;
    Timing timing;
    bool is_tie = false;  // it could not be told from the winner, and so has the winner's time
  };

  // Returns what the entry says of a single trial. Throws MalformedRecord where it does not fit those before
  // it.
  std::optional<TrialUpdate> apply(const wire::LogEntry& entry);

  [[nodiscard]] bool is_measured(size_t trial) const {
    return trial < trials_.size() && trials_[trial].measured;
  }
  [[nodiscard]] bool is_checked(size_t trial) const { return trials_[trial].checked; }
  [[nodiscard]] bool is_excluded(size_t trial) const { return trials_[trial].excluded; }
  [[nodiscard]] Status status(size_t trial) const { return trials_[trial].status; }
  // Both are of the trial's own measurement, and not of a race.
  [[nodiscard]] double time_ms(size_t trial) const { return trials_[trial].time_ms; }
  [[nodiscard]] double score(size_t trial) const { return trials_[trial].score; }
  // False where a score is the cost of another objective.
  [[nodiscard]] bool ranks_by_time() const { return ranks_by_time_; }
  // When it last passed a check or gave a wrong result, in microseconds of Unix time; 0 where that is
  // unknown.
  [[nodiscard]] int64_t judged_at_us(size_t trial) const;
  // Trials whose result was retracted. They stay measured, for the strategy has seen them.
  [[nodiscard]] const std::set<size_t>& voided() const { return voided_; }
  [[nodiscard]] bool stands(size_t trial) const { return is_measured(trial) && !voided_.contains(trial); }
  [[nodiscard]] bool passed(size_t trial) const { return stands(trial) && status(trial) == Status::kOk; }
  [[nodiscard]] size_t passes() const { return ranking_.size(); }
  // The score of a trial's first result, which never changes; infinite for a failure.
  [[nodiscard]] double observed(size_t trial) const { return trials_[trial].observed; }

  // Trials below prefix() are all measured, and none from extent() on.
  [[nodiscard]] size_t prefix() const { return prefix_; }
  [[nodiscard]] size_t extent() const { return trials_.size(); }
  // The last trial of the prefix that was faster than all before it.
  [[nodiscard]] size_t last_improvement() const { return last_improvement_; }
  [[nodiscard]] size_t done() const { return done_; }
  [[nodiscard]] size_t failed() const { return done_ - ranking_.size() - voided_.size(); }
  [[nodiscard]] size_t log_length() const { return log_length_; }
  [[nodiscard]] double spent_s() const { return spent_s_; }
  // The Unix time of its last measurement; 0 where none has one.
  [[nodiscard]] int64_t last_active() const { return last_active_; }
  [[nodiscard]] bool has_wrong_result() const { return has_wrong_result_; }
  [[nodiscard]] std::optional<size_t> leader() const;
  [[nodiscard]] std::optional<double> best_ms() const;
  // Time-outs and misfits: the failures that a run may have to act on.
  [[nodiscard]] const std::map<size_t, Outcome>& open_failures() const { return open_failures_; }

  // Failures that another machine, or more memory, might not have.
  [[nodiscard]] const std::set<size_t>& machine_bound() const { return machine_bound_; }

  // The runs that it began by learning from, if it was allowed to.
  [[nodiscard]] const wire::LogEntry::WarmStart& warm_start() const { return warm_start_; }
  // The trials of a run that does not search.
  [[nodiscard]] const std::vector<Profile::Candidate>& candidates() const { return candidates_; }
  [[nodiscard]] bool is_search() const { return candidates_.empty(); }

  // The fastest trials that nothing speaks against, fastest first, and one of each set of duplicates.
  [[nodiscard]] std::vector<size_t> leaders(size_t most) const;
  // The trials that have taken their result from this one.
  [[nodiscard]] std::set<size_t> duplicates_of(size_t original) const {
    return duplicates_.contains(original) ? duplicates_.at(original) : std::set<size_t>();
  }
  // Since the last trial that passed.
  [[nodiscard]] bool has_had_qualifier() const { return !qualifier_.empty(); }
  // The leaders of the qualifying round, else those of the search. Of candidates: all that are not slow, and
  // all that came with a time.
  [[nodiscard]] std::vector<size_t> finalists() const;
  // The finalists and a search's baseline, which is timed beside them so that a speed-up is of one moment.
  [[nodiscard]] std::vector<size_t> racers() const;
  // Whether today's racers have yet to race.
  [[nodiscard]] bool needs_race() const;
  // The result of racing today's finalists, winner first; empty where they have not raced. No score in it is
  // below the winner's.
  [[nodiscard]] std::vector<Standing> standings() const;
  // Likewise, whichever trials it was among.
  [[nodiscard]] const std::vector<Standing>& last_race() const { return race_; }
  [[nodiscard]] int64_t raced_at() const { return raced_at_; }
  [[nodiscard]] bool never_settled() const { return never_settled_; }

 private:
  struct Trial {
    double observed = 0;
    double score = 0;
    double time_ms = 0;
    Status status = Status::kOk;
    bool measured = false;
    bool checked = false;
    bool excluded = false;
  };

  void apply_update(const TrialUpdate& update, int64_t at_us);
  void record(size_t index, Outcome outcome);
  void unrank(size_t index);
  void require_measured(size_t trial) const;
  void require_candidate(const wire::LogEntry::Measured& measured) const;
  [[nodiscard]] std::vector<Standing> standings_in(const wire::LogEntry::Raced& raced) const;
  [[nodiscard]] bool has_raced(const std::vector<size_t>& trials) const;

  std::vector<Trial> trials_;
  std::set<std::pair<double, size_t>> ranking_;  // by score
  std::map<size_t, Outcome> open_failures_;
  std::map<size_t, int64_t> judged_at_us_;
  std::set<size_t> voided_;
  std::set<size_t> machine_bound_;
  std::map<size_t, size_t> originals_;  // of duplicates
  std::map<size_t, std::set<size_t>> duplicates_;
  std::vector<Standing> qualifier_;
  std::vector<Standing> race_;
  bool never_settled_ = false;
  bool ranks_by_time_ = true;
  bool has_wrong_result_ = false;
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
