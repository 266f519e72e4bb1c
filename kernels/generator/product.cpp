// Matrix products. Each has the tiled kernel, which works in registers and local memory. OpenCL adds one over
// packed panels for CPUs, and CUDA those for tensor cores.
#include <fmt/format.h>

#include "kernels/generator/families.h"
#include "kernels/generator/tensor_product.h"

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

// Returns the number of work-groups in a kernel that has one for each block of the result and part of k.
std::string groups_for(const PackWriter& writer, const std::string& block_rows,
                       const std::string& block_columns) {
  return fmt::format("SPLIT * {}ceil_div({}, {}) * ceil_div({}, {})", writer.times_batches(),
                     writer.extent(Axis::kRow), block_rows, writer.extent(Axis::kColumn), block_columns);
}

std::string elements_of(const PackWriter& writer) {
  return fmt::format("{}{} * {}", writer.times_batches(), writer.extent(Axis::kRow),
                     writer.extent(Axis::kColumn));
}

// Returns the work-items in a group of the kernel that sums the parts. Beside tensor cores it may get a large
// result.
std::string items_for_parts(const Draft& draft) { return tensor_core_types(draft) ? "256" : "64"; }

// Adds the buffer in which sums wait: for the other parts of k, or else where the expression `waits` is 1.
// Returns its name in the problem.
std::string add_partial(PackWriter& writer, const std::string& waits) {
  return writer.add_scratch("partial",
                            fmt::format("(SPLIT if SPLIT > 1 else {}) * {}", waits, elements_of(writer)));
}

// Adds the epilogue, the kernel that sums the parts of k, and the tiled kernel, which runs where `when`
// holds. The first two use the parts where the preprocessor finds `in_parts` true.
void add_tiled(Draft& draft, PackWriter& writer, const Step& step, const std::optional<std::string>& when,
               const std::string& in_parts = "SPLIT > 1") {
  const std::vector<const Element*> factors = step.read_in_reductions();
  writer.set_matrix("A", *factors[0]);
  writer.set_matrix("B", *factors[1]);
  writer.set("STAGING",
             staging_of(writer, draft, "A", *factors[0]) + staging_of(writer, draft, "B", *factors[1]));
  writer.set("IN_PARTS", in_parts);
  writer.set("PARTS_ITEMS", items_for_parts(draft));
  add_put(draft, writer, step, "VW", "STORE");
  writer.add_template("product");
  writer.add_template("tiled");
  draft.launches.push_back(
      writer.launch("tiled", "MB * NB", groups_for(writer, "MB * MS", "NB * NV * VW"), when));
  if (draft.is_cuda) draft.launches.back().shared_memory = staged_bytes(draft);
}

void launch_sum_of_parts(Draft& draft, const PackWriter& writer, const std::string& when) {
  const std::string items = items_for_parts(draft);
  draft.launches.push_back(
      writer.launch("parts", items, fmt::format("ceil_div({}, {})", elements_of(writer), items), when));
}

// Records what a padded variant needs the rows, the columns and the depth to be multiples of.
void add_multiples(Draft& draft, const Step& step, const std::string& rows, const std::string& columns,
                   const std::string& depth) {
  draft.multiples.emplace_back(step.extent(Axis::kRow), rows);
  draft.multiples.emplace_back(step.extent(Axis::kColumn), columns);
  draft.multiples.emplace_back(step.extent(Axis::kDepth), depth);
}

void add_opencl_product(Draft& draft, PackWriter& writer, const Step& step) {
  const Element& a = *step.read_in_reductions()[0];
  draft.spaces.try_emplace("product",
                           opencl_space(draft, !a.is_deep() || draft.program.find(a.operand)->narrow_type));
  draft.define("TENSOR", "0");
  draft.define("WARP_N", "0");

  // Between blocks of k, the packed kernel keeps its partial sums in the result itself. If the statement
  // still needs the result's old values, or the result is narrow, it keeps them in the scratch buffer
  // instead.
  const bool needs_room =
      draft.program.find(step.target.operand)->narrow_type ||
      std::ranges::count(step.value.elements(), step.target.operand, &Element::operand) > 0;
  const std::string depth = writer.extent(Axis::kDepth);
  add_partial(writer, needs_room ? fmt::format("int(PACKED and {} > KL)", depth) : "0");
  writer.add_scratch("panels_a", fmt::format("PACKED * STAGE_A * {}ceil_div({}, MS) * MS * {}",
                                             writer.times_batches(), writer.extent(Axis::kRow), depth));
  writer.set_matrix("SO_FAR", step.target);
  if (needs_room) {
    writer.set("SO_FAR_START", "partial + batch * rows * columns");
    writer.set("SO_FAR_PITCH", "columns");
  }

  add_tiled(draft, writer, step, "not PACKED");
  writer.add_template("packed");
  draft.launches.push_back(writer.launch(
      "panels", "1", fmt::format("{}ceil_div({}, 16)", writer.times_batches(), depth), "PACKED and STAGE_A"));
  // Its groups share the work evenly, so each core gets equally many, unless there is too little to share.
  const std::string cores =
      fmt::format("(max(1, device.compute_units) if {} * {} > 2**18 else 1)", elements_of(writer), depth);
  const std::string groups =
      fmt::format("ceil_div({0}, {1}) * {1}", groups_for(writer, "MB * MS", "NB * NV * VW"), cores);
  draft.launches.push_back(writer.launch("packed", "1", groups, "PACKED"));
  launch_sum_of_parts(draft, writer, "SPLIT > 1");
  add_multiples(draft, step, "MS if PACKED else MB * MS", "NV * VW * (1 if PACKED else NB)", "KL");
}

void add_cuda_product(Draft& draft, PackWriter& writer, const Step& step) {
  draft.spaces.try_emplace("product", cuda_space(draft));
  draft.define("TENSOR", "0");
  draft.define("PACKED", "0");
  add_partial(writer, "0");
  add_tiled(draft, writer, step, std::nullopt);
  launch_sum_of_parts(draft, writer, "SPLIT > 1");
  add_multiples(draft, step, "MB * MS", "NB * NV * VW", "KL");
}

void add_tensor_product(Draft& draft, PackWriter& writer, const Step& step, FactorTypes types) {
  const TensorFamilies families(draft, types);
  TensorProduct product(draft, writer, step, families);
  draft.define("PACKED", "0");
  const std::string partial = add_partial(writer, fmt::format("int({})", product.in_parts()));
  product.add_parameters();
  add_tiled(draft, writer, step, "FAMILY == 'tiled'", fmt::format("IN_PARTS_{}", writer.number()));
  product.add_kernels(partial, groups_for(writer, "16 * MB * MS", "16 * NB * NV"));
  launch_sum_of_parts(draft, writer, product.in_parts());

  // wgmma has no code for edges to begin with. Its multiples only spare it the copies.
  const auto by_family = [](const char* tiled, const char* by_warps) {
    return fmt::format("{} if FAMILY == 'tiled' else 16 if FAMILY == 'wgmma' else {}", tiled, by_warps);
  };
  add_multiples(draft, step, by_family("MB * MS", "16 * MB * MS"), by_family("NB * NV * VW", "16 * NB * NV"),
                by_family("KL", "KL"));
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
  PackWriter writer(draft, pack, number);
  if (const std::optional<FactorTypes> types = tensor_core_types(draft))
    return add_tensor_product(draft, writer, pack[0], *types);
  return draft.is_cuda ? add_cuda_product(draft, writer, pack[0])
                       : add_opencl_product(draft, writer, pack[0]);
}

}  // namespace tunefarm::kernels
