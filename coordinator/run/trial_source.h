#pragma once

#include <memory>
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

  // Returns whether the results on which the next proposal depends are in.
  [[nodiscard]] virtual bool can_propose() const { return true; }
  // Does a bounded part of the work for the next proposal. Returns true while it should be called again.
  virtual bool think() { return false; }
  // Proposes the next trial. Returns false where there is none left.
  virtual bool propose() = 0;
  // Returns whether the log has trials that have not been proposed again since the run was resumed.
  [[nodiscard]] virtual bool is_replaying() const { return false; }

  // Returns how many trials it is expected to give within the budget, where that is known.
  [[nodiscard]] virtual std::optional<size_t> planned(const BudgetLimits& budget) const = 0;
  // Adds what else it has to say to the run's progress.
  virtual void describe(const BudgetLimits& /*budget*/, wire::Progress::Run& /*progress*/) const {}
};

// Opens the journal, and returns the source that the setup asks for. All arguments must outlive it. Throws
// InputError where the problem is at fault.
std::unique_ptr<TrialSource> open_trial_source(const RunSetup& setup, const Space& space,
                                               const Opening& opening, StoreReader& store, Journal& journal);

}  // namespace tunefarm
