#include "coordinator/run/budget.h"

#include <algorithm>
#include <cmath>

#include "common/invariant.h"

namespace tunefarm {
namespace {

bool has_time_in(const BudgetLimits& budget, double spent_s) {
  return !budget.seconds || spent_s < *budget.seconds;
}

bool has_room_in(const BudgetLimits& budget, const Budget::Request& request) {
  const size_t since_best = request.trial - std::min(request.trial, request.last_improvement);
  return (!budget.trials || request.trial < *budget.trials) &&
         (!budget.patience || since_best <= *budget.patience) &&
         (!budget.until_converged || request.is_worth_more);
}

}  // namespace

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

bool Budget::has_time_after(double spent_s) const {
  return std::ranges::any_of(budgets_,
                             [&](const BudgetLimits& budget) { return has_time_in(budget, spent_s); });
}

bool Budget::allows(const Request& request) const {
  return std::ranges::any_of(budgets_, [&](const BudgetLimits& budget) {
    return has_time_in(budget, spent_s()) && has_room_in(budget, request);
  });
}

bool Budget::allows_but_for_time(const Request& request) const {
  return std::ranges::any_of(budgets_,
                             [&](const BudgetLimits& budget) { return has_room_in(budget, request); });
}

void Budget::set_pace(double pace) {
  ensure(pace >= 0 && pace <= 1, "a run's clock is no faster than the core's");
  if (pace == pace_) return;
  spent_before_s_ = spent_s();
  paced_since_ = now_;
  pace_ = pace;
}

double Budget::spent_s() const { return spent_before_s_ + pace_ * (now_ - paced_since_); }

}  // namespace tunefarm
