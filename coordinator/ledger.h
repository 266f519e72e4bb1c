#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/profile.h"
#include "common/wire/records.pb.h"

namespace tunefarm {

// The state that a run's log adds up to. It keeps a few bytes a trial; samples and evidence stay in the log.
class Ledger {
 public:
  static constexpr size_t kFinalists = 5;

  struct Standing {
    size_t trial;
    Timing timing;
    bool is_tie = false;  // it could not be told from the winner
  };

  void apply(const wire::LogEntry& entry);

  [[nodiscard]] bool is_measured(size_t trial) const {
    return trial < trials_.size() && trials_[trial].measured;
  }
  [[nodiscard]] bool is_checked(size_t trial) const { return trials_[trial].checked; }
  [[nodiscard]] Status status(size_t trial) const { return trials_[trial].status; }
  [[nodiscard]] double time_ms(size_t trial) const { return trials_[trial].time_ms; }
  // Trials whose result was retracted. They stay measured, for the strategy has seen them.
  [[nodiscard]] const std::set<size_t>& voided() const { return voided_; }
  [[nodiscard]] bool stands(size_t trial) const { return is_measured(trial) && !voided_.contains(trial); }
  [[nodiscard]] bool passed(size_t trial) const { return stands(trial) && status(trial) == Status::kOk; }
  [[nodiscard]] size_t passes() const { return ranking_.size(); }
  // The score of a trial's first result, which never changes; kFailedTime for a failure.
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
  [[nodiscard]] std::optional<size_t> leader() const;
  [[nodiscard]] std::optional<double> best_ms() const;
  // Time-outs and misfits: the failures that a run may have to act on.
  [[nodiscard]] const std::map<size_t, Outcome>& open_failures() const { return open_failures_; }

  // Failures that another machine, or more memory, might not have.
  [[nodiscard]] const std::set<size_t>& machine_bound() const { return machine_bound_; }

  // The trials of a run that does not search.
  [[nodiscard]] const std::vector<Profile::Rival>& entrants() const { return entrants_; }

  // The fastest trials that nothing speaks against, fastest first, and one of each set of twins.
  [[nodiscard]] std::vector<size_t> leaders(size_t most) const;
  // The trials that have taken their result from this one.
  [[nodiscard]] std::set<size_t> twins_of(size_t original) const {
    return twins_.contains(original) ? twins_.at(original) : std::set<size_t>();
  }
  // Since the last trial that passed.
  [[nodiscard]] bool has_had_heat() const { return !heat_.empty(); }
  // The leaders of the heat, else those of the search. Of entrants: all that are not slow, and all that came
  // with a time.
  [[nodiscard]] std::vector<size_t> finalists() const;
  // The result of racing today's finalists, winner first; empty where they have not raced.
  [[nodiscard]] std::vector<Standing> standings() const;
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
  };

  void record(size_t index, Outcome outcome);
  void unrank(size_t index);

  std::vector<Trial> trials_;
  std::set<std::pair<double, size_t>> ranking_;  // by score
  std::map<size_t, Outcome> open_failures_;
  std::set<size_t> voided_;
  std::set<size_t> machine_bound_;
  std::map<size_t, size_t> originals_;  // of twins
  std::map<size_t, std::set<size_t>> twins_;
  std::vector<Standing> heat_;
  std::vector<Standing> race_;
  bool never_settled_ = false;
  int64_t raced_at_ = 0;
  std::vector<Profile::Rival> entrants_;
  size_t prefix_ = 0;
  size_t last_improvement_ = 0;
  size_t done_ = 0;
  size_t log_length_ = 0;
  double spent_s_ = 0;
};

}  // namespace tunefarm
