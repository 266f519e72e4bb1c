#include "coordinator/run/signature_check.h"

#include <algorithm>

#include "problem/plan.h"

namespace tunefarm {

void SignatureCheck::examine(const RunSetup& setup, const TrialSource& source, const RunLog& results) {
  const std::span<const Launch> launches = setup.problem.launches();
  for (; examined_ < std::min(results.prefix(), source.proposed()); ++examined_) {
    const size_t trial = examined_;
    if (launches_that_fit_.size() == launches.size()) continue;

    const bool has_run =
        results.status(trial) == Status::kOk || results.status(trial) == Status::kWrongResult;
    if (has_run) {
      const Plan plan = plan_variant(setup.problem, setup.sizes, source.config_of(trial), setup.device);
      for (const BoundLaunch& launch : plan.launches) launches_that_fit_.insert(launch.index);
    }

    const auto failure = results.open_failures().find(trial);
    if (failure == results.open_failures().end()) continue;
    const std::optional<uint32_t> launch = failure->second.misfit_launch;
    if (launch && *launch < launches.size() && !launches_that_fit_.contains(*launch))
      throw InputError(launches[*launch].place, failure->second.evidence);
  }
}

}  // namespace tunefarm
