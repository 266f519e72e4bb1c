#include "worker/devices/sim/layouts.h"

#include <fmt/core.h>

#include <algorithm>

#include "worker/devices/sim/answer.h"

namespace tunefarm::sim {
namespace {

// Summarises an estimate: its copies and padding, the bottleneck that takes most time, and the slowest
// operations.
Analysis analysis_of(layout::Estimate estimate) {
  constexpr size_t kMaxFindings = 5;
  std::map<std::string, double> bound_by;
  for (const layout::Estimate::Row& row : estimate.rows) bound_by[row.cost.bound] += row.cost.seconds;
  Analysis analysis{
      {{"copies", Value(static_cast<int64_t>(estimate.copies))},
       {"copy_ms", Value(1000 * estimate.copy_seconds)},
       {"padding", Value(estimate.padding)}},
      std::ranges::max_element(bound_by, {}, [](const auto& entry) { return entry.second; })->first};
  std::ranges::stable_sort(estimate.rows, std::greater(), [](const auto& row) { return row.cost.seconds; });
  for (const layout::Estimate::Row& row : estimate.rows) {
    if (analysis.findings.size() == kMaxFindings || row.cost.seconds == 0) break;
    analysis.findings.push_back(fmt::format("{:.100} takes {:.0f}% of the time, and is bound by {}",
                                            row.operation->name, 100 * row.cost.seconds / estimate.seconds,
                                            row.cost.bound));
  }
  return analysis;
}

}  // namespace

wire::Answer LayoutDevice::perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                                   PhaseReporter& phases) {
  if (!problem->graph) throw InputError(identity().descriptor.why_not_for(problem->backend));
  if (!model_ || problem_hash_ != problem->hash) model_.emplace(*problem, identity().descriptor);
  problem_hash_ = problem->hash;
  return answer_each(task, phases, [&](const Config& config) {
    return outcome_of(*problem, config, task.kind() == wire::Task::CHECK);
  });
}

Outcome LayoutDevice::outcome_of(const Problem& problem, const Config& config, bool is_finalist) {
  const std::optional<Point> point = model_->point_of(config);
  if (!point) return failure(Status::kLaunchError, "it is no configuration of this module on this device");
  layout::Estimate estimate = model_->estimate(*point);
  if (std::string misfit = layout::why_unfit(estimate); !misfit.empty())
    return failure(Status::kOverLimits, std::move(misfit));
  std::string fault = problem.verified ? verifier_.why_wrong(*model_, *point) : "";
  if (fault.empty() && problem.verified && is_finalist)
    fault = layout::why_inconsistent(model_->rewritten(*point), model_->visible());
  if (!fault.empty()) return failure(Status::kWrongResult, std::move(fault));
  Outcome outcome{.timing = summarize({1000 * estimate.seconds})};
  outcome.analysis = analysis_of(std::move(estimate));
  return outcome;
}

}  // namespace tunefarm::sim
