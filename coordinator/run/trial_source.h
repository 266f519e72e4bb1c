#pragma once

#include <map>
#include <optional>

#include "coordinator/run/journal.h"
#include "search/problem_space.h"

namespace tunefarm {

// Where a run's trials come from: a search, or a list of candidates. Trials are numbered from 0 in the order
// in which they are proposed.
class TrialSource {
 public:
  virtual ~TrialSource() = default;

  [[nodiscard]] virtual size_t proposed() const = 0;
  // The trial must have been proposed, or be in the log.
  [[nodiscard]] virtual Config config_of(size_t trial) const = 0;
  // Returns the proposed trial that has this configuration.
  [[nodiscard]] virtual std::optional<size_t> find(const Config& config) const = 0;

  // Returns how many trials it is expected to give within the budget, where that is known.
  [[nodiscard]] virtual std::optional<size_t> planned(const BudgetLimits& budget) const = 0;
  // Adds what else it has to say to the run's progress.
  virtual void describe(const BudgetLimits& /*budget*/, wire::Progress::Run& /*progress*/) const {}
};

// Given configurations, in the order in which they joined the log.
class CandidateSource final : public TrialSource {
 public:
  // Opens the journal, which must outlive it, and adds the candidates that its log lacks.
  CandidateSource(const std::vector<RunCandidate>& candidates, Journal& journal);

  [[nodiscard]] size_t proposed() const override { return results_.candidates().size(); }
  [[nodiscard]] Config config_of(size_t trial) const override {
    return results_.candidates().at(trial).config;
  }
  [[nodiscard]] std::optional<size_t> find(const Config& config) const override;
  [[nodiscard]] std::optional<size_t> planned(const BudgetLimits& /*budget*/) const override {
    return proposed();
  }

 private:
  const RunLog& results_;
};

// One size's share of the trials of a joint search. A resumed search is replayed from its first trial.
class SearchSource final : public TrialSource {
 public:
  // Opens the journal. All references must outlive it. Throws InputError where the problem is at fault.
  SearchSource(const RunSetup& setup, const Space& space, Opening opening, StoreReader& store,
               Journal& journal);

  [[nodiscard]] size_t proposed() const override { return points_.size(); }
  [[nodiscard]] Config config_of(size_t trial) const override;
  [[nodiscard]] std::optional<size_t> find(const Config& config) const override;
  [[nodiscard]] std::optional<size_t> planned(const BudgetLimits& budget) const override;
  void describe(const BudgetLimits& budget, wire::Progress::Run& progress) const override;

  // Returns the problem's opening, followed by the imported starting points.
  [[nodiscard]] const Opening& opening() const { return opening_; }
  // Returns what the search learns from before its first trial. It can be taken once.
  Prior take_prior() { return std::move(prior_); }
  // Returns whether the log has trials that have not been proposed again since the run was resumed.
  [[nodiscard]] bool is_replaying() const { return !logged_points_.empty(); }
  // Returns the point that the log has for the next trial, or null.
  [[nodiscard]] const Point* logged_point() const;
  void add_trial(Point point);

 private:
  void note_logged_point(const wire::LogEntry& entry);
  [[nodiscard]] wire::LogEntry warm_start_entry(const RunSetup& setup, StoreReader& store) const;
  void add_imported_starts(const wire::LogEntry::WarmStart& warm_start);

  const Sizes& sizes_;
  const Space& space_;
  Opening opening_;
  size_t imported_starts_ = 0;
  Count space_size_;  // infinite where counting would delay the first trial
  std::vector<Point> points_;
  std::map<size_t, Point> logged_points_;  // that the search has yet to replay
  Prior prior_;
  std::vector<wire::PriorSummary> prior_summary_;
};

}  // namespace tunefarm
