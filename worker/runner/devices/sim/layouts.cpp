#include "worker/runner/devices/sim/layouts.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/wire/convert.h"
#include "worker/runner/measure/measuring_loop.h"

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

// The layouts of a module, whose time a chip's cost model estimates.
class LayoutSubject final : public ExactSubject {
 public:
  LayoutSubject(layout::Model& model, layout::Verifier& verifier, const Problem& problem,
                const wire::Task& task)
      : model_(model), verifier_(verifier), problem_(problem), task_(task) {}

  void select(const Case& selected) override {
    config_ = config_from(task_.configs(static_cast<int>(selected.config.value())));
  }

  Outcome evaluate() override {
    const std::optional<Point> point = model_.point_of(config_);
    if (!point) return failure(Status::kLaunchError, "it is no configuration of this module on this device");
    layout::Estimate estimate = model_.estimate(*point);
    if (std::optional<std::string> misfit = layout::why_unfit(estimate))
      return failure(Status::kOverLimits, std::move(*misfit));
    if (problem_.verified) verify(*point);
    return {.timing = summarize({1000 * estimate.seconds}), .analysis = analysis_of(std::move(estimate))};
  }

 private:
  // Throws VariantFailure if the layouts give a wrong result, or if a finalist's rewritten module is
  // inconsistent.
  void verify(const Point& point) {
    std::optional<std::string> fault = verifier_.why_wrong(model_, point);
    if (!fault && task_.kind() == wire::Task::CHECK)
      fault = layout::why_inconsistent(model_.rewritten(point), model_.visible());
    if (fault) throw VariantFailure(Status::kWrongResult, std::move(*fault));
  }

  layout::Model& model_;
  layout::Verifier& verifier_;
  const Problem& problem_;
  const wire::Task& task_;
  Config config_;
};

}  // namespace

wire::Answer LayoutDevice::perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                                   PhaseReporter& phases) {
  if (!problem->module()) throw InputError(identity().descriptor.why_not_for(problem->backend()));
  if (!model_ || problem_hash_ != problem->hash) model_.emplace(*problem, identity().descriptor);
  problem_hash_ = problem->hash;
  LayoutSubject subject(*model_, verifier_, *problem, task);
  return perform_task(subject, task, phases);
}

}  // namespace tunefarm::sim
