#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/json.h"
#include "cli/table.h"
#include "common/problem/plan.h"
#include "kernels/builtin.h"
#include "search/problem_space.h"
#include "worker/discovery.h"

namespace tunefarm::cli {
namespace {

Json json_count(Count count) {
  return count < 0x1p64L ? Json(static_cast<uint64_t>(count)) : Json(static_cast<double>(count));
}

std::string format_count(Count count) {
  return count < 0x1p64L ? fmt::format("{:.0f}", count) : fmt::format("{:.6g}", count);
}

}  // namespace

int run_space(const SpaceFlags& flags) {
  ProblemOverrides overrides;
  if (!flags.sizes.empty()) overrides.sizes = {parse_one_size(flags.sizes)};
  const Problem problem = load_problem(find_problem(flags.problem), overrides);
  std::optional<Descriptor> device;
  if (!flags.device.empty()) device = Inventory::take().choose(flags.device).descriptor;
  const Space space = space_of(problem, problem.sizes[0], device ? &*device : nullptr);
  const Opening opening = opening_of(problem, space);
  const Config baseline = space.config_at(opening.baseline);
  const Count valid = space.count();
  if (device) check_plans(problem, problem.sizes[0], baseline, *device);

  if (flags.json) {
    print_json({{"cartesian", json_count(space.cartesian())},
                {"valid", json_count(valid)},
                {"exact", space.is_exact()},
                {"default", json_of(baseline)}});
    return 0;
  }
  std::vector<Row> rows{{"parameter", "count", "values"}};
  for (const Axis& axis : space.axes()) {
    constexpr size_t kMostShown = 80;
    const std::string values = Value(axis.values).repr();
    rows.push_back({axis.name, std::to_string(axis.values.size()),
                    values.substr(0, kMostShown) + (values.size() > kMostShown ? "..." : "")});
  }
  fmt::print("{}\n{}{} of {} configurations are valid{}.\nThe default is {}.\n", format_table(rows),
             space.is_exact() ? "" : "An estimated ", format_count(valid), format_count(space.cartesian()),
             device ? " on " + device->label() : " before any device's limits (give --device)",
             to_string(baseline));
  return 0;
}

}  // namespace tunefarm::cli
