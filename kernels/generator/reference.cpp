#include <fmt/format.h>

#include "kernels/generator/families.h"

namespace tunefarm::kernels {

void add_reference(Draft& draft, const Step& step, size_t number) {
  const Pack alone{step};
  PackWriter writer(draft, alone, number);

  // Set up the loops. A work-item computes up to `width` adjacent elements of a row, or the one scalar.
  const bool is_scalar = step.kind == Step::Kind::kTotal;
  const int width = draft.is_cuda || is_scalar ? 1 : 16;
  const Extent length = is_scalar ? Extent() : step.extent(Axis::kColumn);
  const Extent lines = is_scalar ? Extent() : step.extent(Axis::kBatch) * step.extent(Axis::kRow);
  const auto loop = [&](const char* name, Axis axis) {
    return fmt::format("for (long {0} = 0; {0} < {1}; ++{0})\n", name, code_of(step.extent(axis)));
  };
  writer.set("WIDTH", std::to_string(width));
  writer.set("LENGTH", code_of(length));
  writer.set("LINES", code_of(lines));
  writer.set("PLACE", is_scalar ? ""
                                : fmt::format("const long batch = line / {0}, row = line % {0};",
                                              code_of(step.extent(Axis::kRow))));
  writer.set("LOOPS",
             is_scalar ? loop("batch", Axis::kBatch) + loop("row", Axis::kRow) + loop("column", Axis::kColumn)
                       : loop("depth", Axis::kDepth));
  writer.set("COLUMN", is_scalar ? "" : "const long column = first + lane;");

  // Accumulate the reductions, with Kahan summation for accuracy, and then compute the results.
  const auto total = [](size_t fold) { return fmt::format("totals[{}][lane]", fold); };
  Coder work(draft.program);
  for (size_t fold = 0; fold < step.reductions.size(); ++fold) {
    const Step::Reduction& reduction = step.reductions[fold];
    if (reduction.fold == Fold::kSum) {
      work.add_carefully(total(fold), fmt::format("lost[{}][lane]", fold), reduction.body);
    } else {
      work.fold_into(total(fold), reduction);
    }
  }
  writer.set("WORK", work.lines());
  Coder results(draft.program);
  results.assign(step, total);
  writer.set("RESULTS", results.lines());

  const std::string head = fmt::format("// {}\n{}", step.text, fold_functions(alone, number));
  draft.serial_reference_source += head + writer.filled("reference") + "\n";

  // One work-item would take seconds over a large total, so its whole group shares the work.
  const bool is_shared_out = is_scalar && !step.reductions.empty();
  if (is_shared_out) {
    Coder merged_results(draft.program);
    merged_results.assign(step, [](size_t fold) { return fmt::format("results[{}]", fold); });
    writer.set("RESULTS", merged_results.lines());
    writer.set("WIDTH", "16");
  }
  draft.reference_source += head + writer.filled(is_shared_out ? "total_reference" : "reference") + "\n";
  draft.reference_launches.push_back(
      writer.launch("reference", "64",
                    fmt::format("ceil_div({} * ceil_div({}, {}), 64)", lines.text(), length.text(), width)));
}

}  // namespace tunefarm::kernels
