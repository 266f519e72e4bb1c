#include "views/layout_comparison.h"

#include <fmt/format.h>

#include <algorithm>

#include "layout/verifier.h"
#include "views/table.h"

namespace tunefarm {
namespace {

using OperationRow = layout::Estimate::Row;

std::string change_of(const std::string& before, const std::string& after) {
  return before == after ? before : before + " > " + after;
}

std::string time_of(const OperationRow& row) {
  if (row.cost.misfit != nullptr) return "does not fit";
  return row.cost.seconds > 0 ? fmt::format("{:.3f}", 1e6 * row.cost.seconds) : "0";
}

Row row_of(const OperationRow& before, const OperationRow& after) {
  const hlo::Operation& operation = *after.operation;
  const auto padding = [](const OperationRow& row) { return fmt::format("{:.3g}x", row.padding); };
  return {operation.name,
          operation.result == hlo::kNowhere ? "" : operation.work.result.text(),
          change_of(before.placement, after.placement),
          change_of(time_of(before), time_of(after)),
          change_of(padding(before), padding(after)),
          change_of(std::to_string(before.copies), std::to_string(after.copies)),
          after.knob,
          after.cost.seconds > 0 ? after.cost.bound : "",
          after.cost.matrix_use > 0 ? format_share(after.cost.matrix_use) : ""};
}

Json row_json(const OperationRow& row) {
  return {{"layout", row.placement},
          {"tile", row.knob},
          {"fits", row.cost.misfit == nullptr},
          {"time_ms", 1000 * row.cost.seconds},
          {"padding", row.padding},
          {"copies", row.copies},
          {"copy_ms", 1000 * row.copy_seconds},
          {"bound", row.cost.bound},
          {"matrix_use", row.cost.matrix_use}};
}

Json total_json(const layout::Estimate& estimate) {
  return {{"fits", !layout::why_unfit(estimate)},
          {"time_ms", 1000 * estimate.seconds},
          {"padding", estimate.padding},
          {"copies", estimate.copies},
          {"copy_ms", 1000 * estimate.copy_seconds}};
}

// Tabulates the costliest of the operations that take time or change their layout, in the module's order.
std::string operations_table(const layout::Estimate& before, const layout::Estimate& after) {
  constexpr size_t kMaxRows = 100;
  std::vector<size_t> shown;
  const auto weight = [&](size_t index) {
    return std::max(before.rows[index].cost.seconds, after.rows[index].cost.seconds);
  };
  for (size_t index = 0; index < after.rows.size(); ++index) {
    if (weight(index) > 0 || before.rows[index].placement != after.rows[index].placement)
      shown.push_back(index);
  }
  const size_t left_out = shown.size() - std::min(shown.size(), kMaxRows);
  std::ranges::stable_sort(shown, std::greater(), weight);
  shown.resize(shown.size() - left_out);
  std::ranges::sort(shown);
  std::vector<Row> operations{
      {"operation", "shape", "layout", "time, us", "padding", "copies", "tile", "bound by", "matrix use"}};
  for (const size_t index : shown) operations.push_back(row_of(before.rows[index], after.rows[index]));
  return (shown.empty() ? "" : format_table(operations, /*indent=*/2)) +
         (left_out > 0 ? fmt::format("  {} cheaper operations are left out; --json has all.\n\n", left_out)
                       : "\n");
}

std::string totals_table(const layout::Estimate& before, const layout::Estimate& after) {
  const bool fitted = !layout::why_unfit(before);
  const auto total = [&](const char* label, const layout::Estimate& estimate) -> Row {
    return {label,
            fitted || &estimate == &after ? format_milliseconds(1000 * estimate.seconds) : "does not fit",
            fmt::format("{:.3g}x", estimate.padding),
            std::to_string(estimate.copies),
            format_milliseconds(1000 * estimate.copy_seconds),
            fitted ? fmt::format("{:.2f}x", before.seconds / estimate.seconds) : ""};
  };
  return format_table({{"", "time", "padding", "copies", "in copies", "speed-up"},
                       total("as it came", before),
                       total("tuned", after)},
                      2);
}

}  // namespace

std::string layout_comparison_text(const app::LayoutComparison& comparison) {
  const std::optional<std::string>& warning = comparison.memory_warning();
  return operations_table(comparison.before(), comparison.after()) +
         totals_table(comparison.before(), comparison.after()) + (warning ? "  " + *warning + "\n" : "");
}

Json layout_comparison_json(const app::LayoutComparison& comparison) {
  const layout::Estimate& before = comparison.before();
  const layout::Estimate& after = comparison.after();

  Json operations = Json::array();
  for (size_t index = 0; index < after.rows.size(); ++index) {
    const hlo::Operation& operation = *after.rows[index].operation;
    operations.push_back(
        {{"name", operation.name},
         {"opcode", operation.work.opcode},
         {"shape", operation.result == hlo::kNowhere ? Json() : Json(operation.work.result.text())},
         {"runs", operation.repeats},
         {"before", row_json(before.rows[index])},
         {"after", row_json(after.rows[index])}});
  }
  Json warnings = comparison.graph().warnings;
  if (comparison.memory_warning()) warnings.push_back(*comparison.memory_warning());
  return {{"before", total_json(before)},
          {"after", total_json(after)},
          {"operations", std::move(operations)},
          {"warnings", std::move(warnings)},
          {"hlo", comparison.module()}};
}

}  // namespace tunefarm
