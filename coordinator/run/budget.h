#pragma once

#include <optional>
#include <vector>

#include "common/trial.h"

namespace tunefarm {

// The budget of one submission. A search ends at the first of the limits that are set.
struct BudgetLimits {
  std::optional<uint64_t> trials;
  std::optional<double> seconds;
  std::optional<uint64_t> patience;  // the maximum number of trials without an improvement
  TimeLimits time_limits;
};

// How long a run may search, and the time that it has used. Several submissions may share a run, which goes
// on while the budget of any one of them allows it.
class Budget {
 public:
  // `now` is the core's clock, which must outlive this.
  explicit Budget(const double& now) : now_(now) {}

  // There must be at least one.
  void set(std::vector<BudgetLimits> budgets);
  // Returns the loosest of their limits on one compile and one launch.
  [[nodiscard]] const TimeLimits& limits() const { return limits_; }
  // Returns the one with the most trials, and then the most seconds.
  [[nodiscard]] const BudgetLimits& largest() const;
  // Returns the seconds after which no budget allows more; infinite where one has no such limit.
  [[nodiscard]] double max_seconds() const;
  // Returns whether this trial may begin. Patience counts from the last improvement among the results in
  // their order of proposal, so where it ends does not depend on the workers.
  [[nodiscard]] bool allows(size_t trial, size_t last_improvement) const;

  // The clock runs only while a trial is leased, so that waiting for a worker costs nothing.
  void start_clock();
  void stop_clock();
  void charge(double seconds) { spent_before_s_ += seconds; }
  [[nodiscard]] double spent_s() const;

 private:
  const double& now_;
  std::vector<BudgetLimits> budgets_;
  TimeLimits limits_;
  double spent_before_s_ = 0;
  std::optional<double> running_since_;
};

}  // namespace tunefarm
