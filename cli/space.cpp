#include <fmt/core.h>

#include <cmath>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/problem_argument.h"
#include "cli/submission.h"
#include "layout/model.h"
#include "search/problem_space.h"
#include "views/json.h"
#include "views/table.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::cli {
namespace {

// The effort allowed for counting a space. It is more than a campaign spends, as that needs no exact count.
constexpr size_t kEffortToCount = 10'000'000;

Json json_count(Count count) {
  return count < 0x1p64L ? Json(static_cast<uint64_t>(count)) : Json(static_cast<double>(count));
}

std::string format_count(Count count) {
  return count < 0x1p64L ? fmt::format("{:.0f}", count) : fmt::format("{:.6g}", count);
}

// Prints the size of a module's space. The count may exceed any JSON number, so its logarithm is given too.
void print_module_space(const Space& space, const Descriptor& device, bool json) {
  double digits = 0;
  for (const Axis& axis : space.axes()) digits += std::log10(static_cast<double>(axis.values.size()));
  const Count count = std::min<Count>(space.cartesian(), std::numeric_limits<double>::max());
  if (json) {
    print_json({{"cartesian", json_count(count)},
                {"valid", json_count(count)},
                {"exact", count == space.cartesian()},
                {"log10", digits},
                {"default", json_of(space.config_at(space.model()->as_it_came()))},
                {"constraints", Json::array()}});
    return;
  }
  fmt::print("{} operations have {} parameters, and {} configurations on {}.\n",
             space.model()->graph().operations.size(), space.axes().size(),
             count < 0x1p64L ? format_count(count) : fmt::format("10^{:.0f}", digits), device.label());
}

}  // namespace

int run_space(const SpaceFlags& flags) {
  ProblemOverrides overrides;
  if (!flags.sizes.empty()) overrides.sizes = {parse_one_size(flags.sizes)};
  const Problem problem = load_problem(
      files_named(flags.problem, flags.statement, backend_named({flags.device}), flags.sizes), overrides);
  std::optional<Descriptor> device;
  if (!flags.device.empty()) device = choose_devices({flags.device})[0].descriptor;
  if (problem.graph && !device) device = choose_devices({backend_for(problem)})[0].descriptor;
  const Space space = space_of(problem, problem.sizes[0], device ? &*device : nullptr, kEffortToCount);
  if (problem.graph && device) {
    warn_of_source(problem);
    print_module_space(space, *device, flags.json);
    return 0;
  }

  const Opening opening = opening_of(problem, space);
  const Config baseline = space.config_at(opening.baseline);
  const Count valid = space.is_exact() ? space.count() : std::stold(fmt::format("{:.3g}", space.count()));
  if (device) check_launches(problem, problem.sizes[0], *device, space, opening.baseline);

  Json constraints = Json::array();
  std::vector<Row> removals{{"removes", "constraint"}};
  for (size_t i = 0; i < space.constraints().size(); ++i) {
    const Space alone = space.under_only(i);
    const Count removed = std::max<Count>(0, space.cartesian() - alone.count());
    const Constraint& constraint = space.constraints()[i];
    if (removed == 0 && constraint.tolerates_errors) continue;  // a device limit that nothing exceeds
    constraints.push_back(
        {{"constraint", constraint.label}, {"removes", json_count(removed)}, {"exact", alone.is_exact()}});
    removals.push_back({fmt::format("{}{} ({:.1f}%)", alone.is_exact() ? "" : "about ", format_count(removed),
                                    100 * removed / space.cartesian()),
                        constraint.label});
  }

  if (flags.json) {
    print_json({{"cartesian", json_count(space.cartesian())},
                {"valid", json_count(valid)},
                {"exact", space.is_exact()},
                {"default", json_of(baseline)},
                {"constraints", constraints}});
    return 0;
  }
  std::vector<Row> rows{{"parameter", "count", "values"}};
  for (const Axis& axis : space.axes()) {
    constexpr size_t kMaxShown = 80;
    const std::string values = Value(axis.values).repr();
    rows.push_back({axis.name, std::to_string(axis.values.size()),
                    values.substr(0, kMaxShown) + (values.size() > kMaxShown ? "..." : "")});
  }
  fmt::print("{}\n{}{}{} of {} configurations are valid{}.\nThe default is {}.\n", format_table(rows),
             constraints.empty() ? "" : format_table(removals) + "\n",
             space.is_exact() ? "" : "An estimated ", format_count(valid), format_count(space.cartesian()),
             device ? " on " + device->label() : " before any device's limits (give --device)",
             to_string(baseline));
  return 0;
}

}  // namespace tunefarm::cli
