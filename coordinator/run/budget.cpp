#include "coordinator/run/budget.h"

#include <algorithm>
#include <cmath>

#include "common/invariant.h"

namespace tunefarm {

void Budget::set(std::vector<wire::Budget> budgets) {
  ensure(!budgets.empty(), "a run has a budget");
  budgets_ = std::move(budgets);
  limits_ = {0, 0};
  for (const wire::Budget& budget : budgets_) {
    limits_.compile_s = std::max(limits_.compile_s, budget.compile_limit_s());
    limits_.launch_s = std::max(limits_.launch_s, budget.launch_limit_s());
  }
}

const wire::Budget& Budget::largest() const {
  ensure(!budgets_.empty(), "a run has a budget");
  return *std::ranges::max_element(budgets_, {}, [](const wire::Budget& budget) {
    return std::pair(budget.has_trials() ? budget.trials() : UINT64_MAX,
                     budget.has_seconds() ? budget.seconds() : INFINITY);
  });
}

double Budget::max_seconds() const {
  double seconds = 0;
  for (const wire::Budget& budget : budgets_)
    seconds = std::max(seconds, budget.has_seconds() ? budget.seconds() : INFINITY);
  return seconds;
}

bool Budget::allows(size_t trial, size_t last_improvement) const {
  const size_t since_best = trial - std::min(trial, last_improvement);
  return std::ranges::any_of(budgets_, [&](const wire::Budget& budget) {
    return (!budget.has_trials() || trial < budget.trials()) &&
           (!budget.has_seconds() || spent_s() < budget.seconds()) &&
           (!budget.has_patience() || since_best <= budget.patience());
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
