#include "coordinator/run/budget.h"

#include <algorithm>
#include <cmath>

#include "common/invariant.h"

namespace tunefarm {

void Budget::set(std::vector<BudgetLimits> budgets) {
  ensure(!budgets.empty(), "a run has a budget");
  budgets_ = std::move(budgets);
  limits_ = {0, 0};
  for (const BudgetLimits& budget : budgets_) {
    limits_.compile_s = std::max(limits_.compile_s, budget.time_limits.compile_s);
    limits_.launch_s = std::max(limits_.launch_s, budget.time_limits.launch_s);
  }
}

const BudgetLimits& Budget::largest() const {
  ensure(!budgets_.empty(), "a run has a budget");
  return *std::ranges::max_element(budgets_, {}, [](const BudgetLimits& budget) {
    return std::pair(budget.trials.value_or(UINT64_MAX), budget.seconds.value_or(INFINITY));
  });
}

double Budget::max_seconds() const {
  double seconds = 0;
  for (const BudgetLimits& budget : budgets_) seconds = std::max(seconds, budget.seconds.value_or(INFINITY));
  return seconds;
}

bool Budget::allows(size_t trial, size_t last_improvement) const {
  const size_t since_best = trial - std::min(trial, last_improvement);
  return std::ranges::any_of(budgets_, [&](const BudgetLimits& budget) {
    return (!budget.trials || trial < *budget.trials) && (!budget.seconds || spent_s() < *budget.seconds) &&
           (!budget.patience || since_best <= *budget.patience);
  });
}

void Budget::start_clock() {
  ensure(!running_since_, "a run's clock is stopped before it starts");
  running_since_ = now_;
}

void Budget::stop_clock() {
  ensure(running_since_.has_value(), "a run's clock is running before it stops");
  spent_before_s_ = spent_s();
  running_since_.reset();
}

double Budget::spent_s() const { return spent_before_s_ + (running_since_ ? now_ - *running_since_ : 0); }

}  // namespace tunefarm
