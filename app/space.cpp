#include "app/space.h"

#include <fmt/format.h>

#include <cmath>

#include "common/text.h"
#include "layout/model.h"
#include "search/problem_space.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::app {
namespace {

// The effort allowed for counting a space. It is more than a campaign spends, as that needs no exact count.
constexpr size_t kEffortToCount = 10'000'000;

ModuleSpaceSize module_space_size(const Space& space, const Descriptor& device) {
  double digits = 0;
  for (const Axis& axis : space.axes()) digits += std::log10(static_cast<double>(axis.values.size()));
  const Count count = std::min<Count>(space.cartesian(), std::numeric_limits<double>::max());
  return {.device = device,
          .operations = space.model()->graph().operations.size(),
          .parameters = space.axes().size(),
          .count = count,
          .is_exact = count == space.cartesian(),
          .log10 = digits,
          .baseline = space.config_at(space.model()->as_it_came())};
}

std::vector<ParameterSpaceSize::Removal> removals_of(const Space& space) {
  std::vector<ParameterSpaceSize::Removal> removals;
  for (size_t i = 0; i < space.constraints().size(); ++i) {
    const Space alone = space.under_only(i);
    const Count removed = std::max<Count>(0, space.cartesian() - alone.count());
    const Constraint& constraint = space.constraints()[i];
    if (removed == 0 && constraint.tolerates_errors) continue;  // a device limit that nothing exceeds
    removals.push_back({constraint.label, removed, alone.is_exact()});
  }
  return removals;
}

// Returns the problem that the options name. On a replay device, that is by default what it has recorded.
ProblemArgument problem_to_count(const SpaceOptions& options) {
  ProblemArgument problem = options.problem;
  if (problem.name_or_path || problem.statement || !options.device) return problem;
  if (const DeviceId id = DeviceId::parse(*options.device); id.backend == kReplayBackend)
    problem.name_or_path = std::filesystem::absolute(id.name.value());
  return problem;
}

}  // namespace

SpaceSize count_space(const SpaceOptions& options, const Reporter& reporter) {
  std::vector<std::string> named;
  if (options.device) named.push_back(*options.device);
  const Problem problem = load_at_one_size(problem_to_count(options), backend_named(named), options.sizes);
  for (const std::string& warning : problem.warnings) reporter.warn(printable(warning));
  // A module's layouts depend on the device, so it has no space without one.
  if (problem.module() && named.empty()) named.push_back(backend_for(problem));
  std::optional<Descriptor> device;
  if (!named.empty()) device = choose_devices(named)[0].descriptor;

  const Space space = space_of(problem, problem.sizes[0], device ? &*device : nullptr, kEffortToCount);
  if (problem.module() && device) {
    warn_of_source(problem, reporter);
    return module_space_size(space, *device);
  }

  const Opening opening = opening_of(problem, space);
  const Count valid = space.is_exact() ? space.count() : std::stold(fmt::format("{:.3g}", space.count()));
  if (device) check_launches(problem, problem.sizes[0], *device, space, opening.baseline);
  return ParameterSpaceSize{.device = device,
                            .axes = space.axes(),
                            .cartesian = space.cartesian(),
                            .valid = valid,
                            .is_exact = space.is_exact(),
                            .baseline = space.config_at(opening.baseline),
                            .removals = removals_of(space)};
}

}  // namespace tunefarm::app
