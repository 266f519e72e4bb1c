#include "app/reproduce.h"

#include <fmt/format.h>

#include "app/store_access.h"
#include "common/wire/convert.h"
#include "db/run_report.h"
#include "search/problem_space.h"
#include "worker/reproduce/reproduce.h"

namespace tunefarm::app {

Reproduced reproduce_trial(const ReproduceOptions& options, const Reporter& reporter) {
  const ReadAccess access(options.store, reporter);
  const StoredTrial found = find_trial(access.store(), options.trial);
  const std::optional<wire::Problem> files = access.store().find_problem(found.campaign.problem_hash());
  if (!files) throw std::runtime_error("the store lacks the campaign's problem");
  const Problem problem = from_wire(*files);
  const RunReport::Trial& trial = found.trial;
  const Outcome& outcome =
      trial.outcome.ok() && !trial.retries.empty() ? trial.retries.front() : trial.outcome;
  if (outcome.ok()) reporter.warn(fmt::format("trial {} did not fail", found.id));

  TimeLimits limits;
  for (const wire::Budget& budget : found.campaign.order().budgets())
    limits = {budget.compile_limit_s(), budget.launch_limit_s()};
  const Space space = space_of(problem, found.sizes, &found.device);
  const std::string folder = options.output.value_or("trial-" + found.id);
  write_reproduction({problem, found.device, found.sizes, trial.config,
                      space.config_at(opening_of(problem, space).baseline), outcome, limits, found.id},
                     folder);
  return {found.id, outcome.status, trial.config, folder};
}

}  // namespace tunefarm::app
