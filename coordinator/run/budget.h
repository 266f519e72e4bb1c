#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "common/trial.h"

namespace tunefarm {

// The budget of one submission. A search ends at the first of the limits that are set.
struct BudgetLimits {
  std::optional<uint64_t> trials;
  std::optional<double> seconds;
  std::optional<uint64_t> patience;  // the maximum number of trials without an improvement
  bool until_converged = false;      // the search ends when its strategy expects little from more trials
  TimeLimits time_limits;
};

// How long a run may search, and the time that it has used. Several submissions may share a run, which goes
// on while the budget of any one of them allows it.
class Budget {
 public:
  // A trial that is about to begin, with what its search has shown so far.
  struct Request {
    size_t trial;
    // Patience counts from the last improvement among the results in their order of proposal, so where it
    // ends does not depend on the workers.
    size_t last_improvement;
    bool is_worth_more = true;
  };

  // `now` is the core's clock, which must outlive this.
  explicit Budget(const double& now) : now_(now) {}

  // There must be at least one.
  void set(std::vector<BudgetLimits> budgets);
  // Returns the loosest of their limits on one compile and one launch.
  [[nodiscard]] const TimeLimits& limits() const { return limits_; }
  // Returns the one with the most trials, and then the most seconds.
  [[nodiscard]] const BudgetLimits& largest() const;
  // Returns whether some budget has time left, or has no limit on it.
  [[nodiscard]] bool has_time() const { return has_time_after(spent_s()); }
  [[nodiscard]] bool has_time_after(double spent_s) const;
  [[nodiscard]] bool allows(const Request& request) const;
  // Returns whether the trial would be allowed if no time had been spent.
  [[nodiscard]] bool allows_but_for_time(const Request& request) const;

  // Sets how many seconds are spent in a second from now on. That is 0 while no worker searches, and a
  // fraction while the run shares the workers with other sizes.
  void set_pace(double pace);
  void charge(double seconds) { spent_before_s_ += seconds; }
  // Notes a cost that all sizes of the search are to share, so that their time ends together.
  void incur_shared(double seconds) { shared_s_ += seconds; }
  double take_shared() { return std::exchange(shared_s_, 0); }
  [[nodiscard]] double spent_s() const;

 private:
  const double& now_;
  std::vector<BudgetLimits> budgets_;
  TimeLimits limits_;
  double spent_before_s_ = 0;
  double shared_s_ = 0;
  double pace_ = 0;
  double paced_since_ = 0;
};

}  // namespace tunefarm
