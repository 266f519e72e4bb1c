#include "worker/reproduce/reproduce.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "common/wire/convert.h"
#include "db/run_report.h"
#include "search/problem_space.h"
#include "views/json.h"

namespace tunefarm::cli {

int run_reproduce(const ReproduceFlags& flags) {
  const ReadAccess access(flags.store);
  const StoredTrial found = find_trial(access.store(), flags.trial);
  const std::optional<wire::Problem> files = access.store().find_problem(found.campaign.problem_hash());
  if (!files) throw std::runtime_error("the store lacks the campaign's problem");
  const Problem problem = from_wire(*files);
  const RunReport::Trial& trial = found.trial;
  const Outcome& outcome =
      trial.outcome.ok() && !trial.retries.empty() ? trial.retries.front() : trial.outcome;
  if (outcome.ok()) spdlog::warn("trial {} did not fail", found.id);

  TimeLimits limits;
  for (const wire::Budget& budget : found.campaign.order().budgets())
    limits = {budget.compile_limit_s(), budget.launch_limit_s()};
  const Space space = space_of(problem, found.sizes, &found.device);
  const std::string folder = flags.output.empty() ? "trial-" + found.id : flags.output;
  write_reproduction({problem, found.device, found.sizes, trial.config,
                      space.config_at(opening_of(problem, space).baseline), outcome, limits, found.id},
                     folder);
  if (flags.json) {
    print_json({{"trial", found.id},
                {"status", to_string(outcome.status)},
                {"config", json_of(trial.config)},
                {"folder", folder}});
  } else {
    fmt::print("{}\n", folder);
    spdlog::info("`make run` in that folder runs it without tunefarm");
  }
  return 0;
}

}  // namespace tunefarm::cli
