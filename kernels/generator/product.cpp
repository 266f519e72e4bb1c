// The matrix product family, with three kernels: tiles in registers and local memory, packed panels for CPUs,
// and tensor cores.
#include <fmt/core.h>

#include "kernels/generator/families.h"
#include "kernels/generator/product_space.h"

namespace tunefarm::kernels {
namespace {

// Returns the source of the functions that copy blocks of the factor `name`, "A" or "B", to local memory.
std::string staging_of(PackWriter& writer, const Draft& draft, const std::string& name,
                       const Element& element) {
  writer.set("X", name);
  writer.set("TYPE", Coder(draft.program).type_of(element));
  writer.set("SIDE", name == "A" ? "ML" : "NL");
  writer.set("DEEP", element.is_deep() ? "1" : "0");
  return writer.filled("staging") + "\n";
}

}  // namespace

void add_put(Draft& draft, PackWriter& writer, const Step& step, const std::string& width,
             const std::string& store) {
  writer.set("WIDTH", width);
  const auto result_of = [&](Coder coder) {
    coder.assign(
        step, [](size_t) { return "value"; }, store);
    return coder.lines();
  };
  writer.set("SCALAR_RESULT", result_of(Coder(draft.program)));
  writer.set("VECTOR_RESULT", result_of(Coder(draft.program, Coder::Lanes{width})));
  writer.add_template("put");
}

void add_product(Draft& draft, const Pack& pack, size_t number) {
  const Step& step = pack[0];
  const Element& a = step.reductions[0].body.children[0].element;
  const Element& b = step.reductions[0].body.children[1].element;

  // All products of a problem share one space, so tensor cores need all of them to have half factors.
  const bool has_tensor_cores =
      tensor_core_types(draft) == FactorTypes{ElementType::kHalf, ElementType::kHalf};
  draft.spaces.try_emplace(
      "product", draft.is_cuda
                     ? cuda_space(draft, has_tensor_cores)
                     : opencl_space(draft, !a.is_deep() || draft.program.find(a.operand)->narrow_type));
  if (!has_tensor_cores) draft.define("TENSOR", "0");
  if (draft.is_cuda) draft.define("PACKED", "0");
  if (!draft.is_cuda) draft.define("WARP_N", "0");

  PackWriter writer(draft, pack, number);
  const std::string batches = writer.extent(Axis::kBatch) == "1" ? "" : writer.extent(Axis::kBatch) + " * ";
  const std::string rows = writer.extent(Axis::kRow);
  const std::string columns = writer.extent(Axis::kColumn);
  const std::string depth = writer.extent(Axis::kDepth);
  const std::string elements = fmt::format("{}{} * {}", batches, rows, columns);
  // Between blocks of k, the packed kernel keeps its partial sums in the result itself. If the statement
  // still needs the result's old values, or the result is narrow, it keeps them in the scratch buffer
  // instead.
  const bool needs_room =
      draft.program.find(step.target.operand)->narrow_type ||
      std::ranges::count(step.value.elements(), step.target.operand, &Element::operand) > 0;
  const std::string waiting =
      !draft.is_cuda && needs_room ? fmt::format("int(PACKED and {} > KL)", depth) : "0";
  writer.add_scratch("partial", fmt::format("(SPLIT if SPLIT > 1 else {}) * {}", waiting, elements));
  if (!draft.is_cuda)
    writer.add_scratch("panels_a",
                       fmt::format("PACKED * STAGE_A * {}ceil_div({}, MS) * MS * {}", batches, rows, depth));

  writer.set_matrix("A", a);
  writer.set_matrix("B", b);
  writer.set_matrix("SO_FAR", step.target);
  if (needs_room) {
    writer.set("SO_FAR_START", "partial + batch * rows * columns");
    writer.set("SO_FAR_PITCH", "columns");
  }
  writer.set("A_ORDER", a.is_deep() ? "row_major" : "col_major");
  writer.set("B_ORDER", b.is_deep() ? "col_major" : "row_major");
  writer.set("STAGING", staging_of(writer, draft, "A", a) + staging_of(writer, draft, "B", b));
  add_put(draft, writer, step, "VW", "STORE");
  writer.add_template("product");
  writer.add_template("tiled");

  // Add the launches. Their conditions select one kernel for each configuration, and "parts" sums the partial
  // results when k is split.
  const std::string block_rows = has_tensor_cores ? "MB * MS * (16 if TENSOR else 1)" : "MB * MS";
  const std::string block_columns = has_tensor_cores ? "NB * NV * (16 if TENSOR else VW)" : "NB * NV * VW";
  const std::string groups = fmt::format("SPLIT * {}ceil_div({}, {}) * ceil_div({}, {})", batches, rows,
                                         block_rows, columns, block_columns);
  std::optional<std::string> when_tiled;
  if (!draft.is_cuda) when_tiled = "not PACKED";
  if (has_tensor_cores) when_tiled = "not TENSOR";
  draft.launches.push_back(writer.launch("tiled", "MB * NB", groups, when_tiled));
  if (draft.is_cuda) {
    draft.launches.back().shared_memory = staged_bytes(draft);
  } else {
    writer.add_template("packed");
    draft.launches.push_back(writer.launch("panels", "1", fmt::format("{}ceil_div({}, 16)", batches, depth),
                                           "PACKED and STAGE_A"));
    draft.launches.push_back(writer.launch("packed", "1", groups, "PACKED"));
  }
  if (has_tensor_cores) {
    writer.add_template("tensor");
    draft.launches.emplace_back(writer.launch("tensor", "32 * MB * NB", groups, "TENSOR")).shared_memory =
        kTensorBytes;
  }
  draft.launches.push_back(
      writer.launch("parts", "64", fmt::format("ceil_div({}, 64)", elements), "SPLIT > 1"));

  draft.multiples.emplace_back(step.extent(Axis::kRow),
                               draft.is_cuda ? block_rows : "MS if PACKED else MB * MS");
  draft.multiples.emplace_back(step.extent(Axis::kColumn),
                               draft.is_cuda ? block_columns : "NV * VW * (1 if PACKED else NB)");
  draft.multiples.emplace_back(step.extent(Axis::kDepth), "KL");
}

}  // namespace tunefarm::kernels
