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

std::string totals_table(const Baseline& baseline, const layout::Estimate& after) {
  const auto total = [](const char* label, const layout::Estimate& estimate, double seconds) -> Row {
    return {label,
            layout::why_unfit(estimate) ? "does not fit" : format_milliseconds(1000 * seconds),
            fmt::format("{:.3g}x", estimate.padding),
            std::to_string(estimate.copies),
            format_milliseconds(1000 * estimate.copy_seconds),
            ""};
  };
  const layout::Estimate& before = baseline.estimate();
  std::vector<Row> rows{
      {"", "time", "padding", "copies", "in copies", "speed-up"},
      total("as XLA compiles it", before, before.seconds),
      total("with the entry's layouts tuned", after, baseline.seconds_with_entry_of(after))};
  rows.back().back() = format_speedup(baseline.speedup_with_entry_of(after));
  // The padding and the copies of `after` would include what only the compiler could change.
  if (baseline.compilers_saving() > 0) std::fill_n(rows.back().begin() + 2, 3, "");
  return format_table(rows, /*indent=*/2);
}

}  // namespace

std::string format_speedup(std::optional<double> speedup) {
  return speedup ? fmt::format("{:.2f}x", *speedup) : "";
}

std::string remarks_on_gain(double baseline_seconds, double compilers_saving) {
  std::string text =
      "  These times are a model's. Moving the arguments into their new layouts is not counted.\n";
  if (compilers_saving <= 0) return text;
  return text +
         fmt::format(
             "  Only the compiler could save another {} of the time, by other inner layouts, if the module "
             "was compiled for this device.\n",
             format_share(compilers_saving / baseline_seconds));
}

std::string layout_comparison_text(const app::LayoutComparison& comparison) {
  const Baseline& baseline = comparison.baseline();
  const std::optional<std::string>& warning = comparison.memory_warning();
  return operations_table(comparison.before(), comparison.after()) +
         totals_table(baseline, comparison.after()) + (warning ? "  " + *warning + "\n" : "") +
         remarks_on_gain(baseline.estimate().seconds, baseline.compilers_saving());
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
  const std::optional<double> speedup = comparison.baseline().speedup_with_entry_of(after);
  return {{"best", {{"speedup", speedup ? Json(*speedup) : Json()}}},
          {"beats_default", speedup.value_or(1) > 1},
          {"before", total_json(before)},
          {"after", total_json(after)},
          {"compiler_only_ms", 1000 * comparison.baseline().compilers_saving()},
          {"operations", std::move(operations)},
          {"warnings", std::move(warnings)},
          {"hlo", comparison.module()}};
}

}  // namespace tunefarm
