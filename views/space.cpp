#include "views/space.h"

#include <fmt/format.h>

#include "views/table.h"

namespace tunefarm {
namespace {

Json json_count(Count count) {
  return count < 0x1p64L ? Json(static_cast<uint64_t>(count)) : Json(static_cast<double>(count));
}

std::string format_count(Count count) {
  return count < 0x1p64L ? fmt::format("{:.0f}", count) : fmt::format("{:.6g}", count);
}

std::string size_text(const app::ModuleSpaceSize& size) {
  return fmt::format("{} operations have {} parameters, and {} configurations on {}.\n", size.operations,
                     size.parameters,
                     size.count < 0x1p64L ? format_count(size.count) : fmt::format("10^{:.0f}", size.log10),
                     size.device.label());
}

// The count may exceed any JSON number, so its logarithm is given too.
Json size_json(const app::ModuleSpaceSize& size) {
  return {{"cartesian", json_count(size.count)},
          {"valid", json_count(size.count)},
          {"exact", size.is_exact},
          {"log10", size.log10},
          {"default", json_of(size.baseline)},
          {"constraints", Json::array()}};
}

std::string axes_table(const std::vector<Axis>& axes) {
  std::vector<Row> rows{{"parameter", "count", "values"}};
  for (const Axis& axis : axes) {
    constexpr size_t kMaxShown = 80;
    const std::string values = Value(axis.values).repr();
    rows.push_back({axis.name, std::to_string(axis.values.size()),
                    values.substr(0, kMaxShown) + (values.size() > kMaxShown ? "..." : "")});
  }
  return format_table(rows);
}

std::string removals_table(const app::ParameterSpaceSize& size) {
  std::vector<Row> rows{{"removes", "constraint"}};
  for (const auto& [constraint, count, is_exact] : size.removals)
    rows.push_back({fmt::format("{}{} ({:.1f}%)", is_exact ? "" : "about ", format_count(count),
                                100 * count / size.cartesian),
                    constraint});
  return format_table(rows);
}

std::string size_text(const app::ParameterSpaceSize& size) {
  return fmt::format(
      "{}\n{}{}{} of {} configurations are valid{}.\nThe default is {}.\n", axes_table(size.axes),
      size.removals.empty() ? "" : removals_table(size) + "\n", size.is_exact ? "" : "An estimated ",
      format_count(size.valid), format_count(size.cartesian),
      size.device ? " on " + size.device->label() : " before any device's limits (give --device)",
      to_string(size.baseline));
}

Json size_json(const app::ParameterSpaceSize& size) {
  Json constraints = Json::array();
  for (const auto& [constraint, count, is_exact] : size.removals)
    constraints.push_back({{"constraint", constraint}, {"removes", json_count(count)}, {"exact", is_exact}});
  return {{"cartesian", json_count(size.cartesian)},
          {"valid", json_count(size.valid)},
          {"exact", size.is_exact},
          {"default", json_of(size.baseline)},
          {"constraints", constraints}};
}

}  // namespace

std::string space_text(const app::SpaceSize& size) {
  return std::visit([](const auto& each) { return size_text(each); }, size);
}

Json space_json(const app::SpaceSize& size) {
  return std::visit([](const auto& each) { return size_json(each); }, size);
}

}  // namespace tunefarm
