// The matrix product family, with three kernels: tiles in registers and local memory, packed panels for CPUs,
// and tensor cores.
#include <fmt/core.h>

#include "kernels/generator/families.h"

namespace tunefarm::kernels {
namespace {

// Returns an expression for the bytes of local memory that the tiled kernel uses.
std::string staged_bytes(const Draft& draft) {
  return fmt::format("{} * BUFFERS * KL * (STAGE_A * (MB * MS + 4) + STAGE_B * (NB * NV * VW + 4))",
                     draft.real_bytes());
}
// The bytes of shared memory that the tensor core kernel uses.
constexpr const char* kTensorBytes =
    "max(2 * BUFFERS * (KL + 8) * (16 * (MB * MS + NB * NV) + 16), 1024 * MB * NB)";

// Returns the constraints of the tiled kernel. `unless`, if given, is the parameter that selects another
// kernel, and the constraints are waived when it is set.
std::vector<std::string> tiled_constraints(const Draft& draft, const std::optional<std::string>& unless) {
  std::vector<std::string> all{
      "16 <= MB * NB <= 1024 and KL <= 128 and VW <= 8 and KS * UNROLL <= KL",
      "MS * NV * VW <= (512 if device.type == 'cpu' and not (STAGE_A or STAGE_B) else 128)",
      // Limit unrolling, so that the program still compiles in seconds.
      "KS * UNROLL * MS * NV * VW <= 2048",
      // Blocks are fetched in whole vectors, and pass through registers.
      "not STAGE_A or MB * MS % VW == 0", "KL * (STAGE_A * MB * MS + STAGE_B * NB * NV * VW) <= 64 * MB * NB",
      "BUFFERS == 1 or STAGE_A or STAGE_B", staged_bytes(draft) + " <= device.local_memory - 64"};
  if (draft.is_cuda) {
    all.insert(
        all.end(),
        {"WARP_N == 0 or (NB % WARP_N == 0 and MB % (32 // WARP_N) == 0)", "not STAGE_A or MB * MS % 4 == 0",
         fmt::format(
             "{} * (MS * NV * VW + KS * (MS + NV * VW)) + 24 <= min(255, 65536 // (MIN_BLOCKS * MB * NB))",
             draft.real_bytes() / 4)});
  }

  for (std::string& constraint : all) {
    if (unless) constraint = fmt::format("{} or ({})", *unless, constraint);
  }
  return all;
}

// Returns the search space for OpenCL, in which PACKED selects the packed kernel over the tiled one.
// `needs_panels` makes the starting configurations for CPUs pack A as well as B.
Draft::Space opencl_space(const Draft& draft, bool needs_panels) {
  Draft::Space space{
      {{"PACKED", "[0, 1]", "0", "0: groups over tiles; 1: single items over packed panels, for processors"},
       {"VW", "[1, 2, 4, 8, 16]", "4", "alignment: reals in a vector"},
       {"MS", "[1, 2, 3, 4, 5, 6, 8, 12, 14]", "4", "ms: rows of a register tile"},
       {"NV", "[1, 2, 3, 4, 32]", "1", "its vectors in a row; ns is NV * VW"},
       {"KS", "[1, 2, 4]", "4", "ks: steps of k that it takes at once"},
       {"MB", "[1, 2, 4, 8, 16, 32, 64, 128, 512]", "8", "register tiles down a block; ml is MB * MS"},
       {"NB", "[1, 2, 3, 4, 6, 8, 16, 32, 64]", "8", "and across it; nl is NB * ns"},
       {"KL", "[8, 16, 32, 64, 128, 256, 384, 512, 1024]", "32", "kl: steps of k in a block"},
       {"STAGE_A", "[0, 1]", "1", "use_lhs_shared: copy A first, to local memory or to panels"},
       {"STAGE_B", "[0, 1]", "0", "use_rhs_shared"},
       {"UNROLL", "[1, 2, 4, 8, 32]", "1"},
       {"BUFFERS", "[1, 2]", "1", "stages of local memory; two save a barrier"},
       {"SPLIT", "[1, 4, 16]", "1", "parts of k, each with groups of its own"},
       {"BAND", "[1, 8]", "1", "rows of blocks that are worked on together"}},
      tiled_constraints(draft, "PACKED")};
  space.constraints.insert(
      space.constraints.end(),
      {"not PACKED or (STAGE_B and KS == 1 and BUFFERS == 1 and SPLIT == 1 and BAND == 1)",
       fmt::format(
           "not PACKED or (MS * NV <= 30 and NV <= 4 and {} <= VW <= {} and KL >= 64 and UNROLL <= 8)",
           16 / draft.real_bytes(), 64 / draft.real_bytes()),
       fmt::format("not PACKED or {} * NB * (KL + 1) * NV * VW <= device.local_memory - 256",
                   draft.real_bytes())});

  // A register tile of six rows by two vectors suits 16 vector registers, and one of six by four suits 32.
  space.for_processors = [needs_panels](int lanes, bool has_32_registers) {
    const std::string tile = fmt::format("PACKED=1 VW={} MS=6 NV={} KS=1 STAGE_A={:d} STAGE_B=1 UNROLL=4",
                                         lanes, has_32_registers ? 4 : 2, needs_panels);
    return std::vector{tile + " MB=512 NB=4 KL=512", tile + " MB=512 NB=2 KL=1024",
                       tile + " MB=64 NB=3 KL=256"};
  };
  space.for_gpus = {"PACKED=0 VW=4 MS=8 NV=1 KS=1 MB=16 NB=16 KL=16 STAGE_A=1 STAGE_B=1 UNROLL=8"};
  // These are the best configurations that ViennaCL's developers found in 2013.
  space.known = {{"device.vendor == 'amd' and device.type == 'gpu'",
                  "PACKED=0 VW=4 MS=4 NV=1 KS=2 MB=4 NB=64 KL=64 STAGE_A=1 STAGE_B=0 UNROLL=1"},
                 {"device.vendor == 'nvidia'",
                  "PACKED=0 VW=1 MS=8 NV=2 KS=4 MB=2 NB=64 KL=128 STAGE_A=1 STAGE_B=0 UNROLL=32"},
                 {"device.vendor == 'intel' and device.type == 'cpu'",
                  "PACKED=0 VW=4 MS=4 NV=32 KS=4 MB=16 NB=1 KL=64 STAGE_A=0 STAGE_B=0 UNROLL=1"}};
  return space;
}

// Returns the search space for CUDA. With `has_tensor_cores`, TENSOR selects the tensor core kernel over the
// tiled one.
Draft::Space cuda_space(const Draft& draft, bool has_tensor_cores) {
  const auto unless = has_tensor_cores ? std::optional<std::string>("TENSOR") : std::nullopt;
  Draft::Space space{{{"VW", "[1, 2, 4]", "4", "alignment: reals in a vector"},
                      {"MS", "[1, 2, 4, 8, 16]", "4", "ms: rows of a register tile"},
                      {"NV", "[1, 2, 4]", "1", "its vectors in a row; ns is NV * VW"},
                      {"KS", "[1, 2, 4]", "1", "ks: steps of k that it takes at once"},
                      {"MB", "[1, 2, 4, 8, 16, 32]", "16", "register tiles down a block; ml is MB * MS"},
                      {"NB", "[1, 2, 4, 8, 16, 32, 64]", "16", "and across it; nl is NB * ns"},
                      {"KL", "[8, 16, 32, 64, 128]", "16", "kl: steps of k in a block"},
                      {"STAGE_A", "[1, 0]", "1", "use_lhs_shared"},
                      {"STAGE_B", "[1, 0]", "1", "use_rhs_shared"},
                      {"UNROLL", "[1, 4, 8, 16, 32]", "4"},
                      {"BUFFERS", "[1, 2]", "1", "stages of shared memory; two save a barrier"},
                      {"SPLIT", "[1, 2, 4, 16]", "1", "parts of k, each with blocks of its own"},
                      {"BAND", "[1, 8]", "1", "rows of blocks that are worked on together"},
                      {"WARP_N", "[0, 4, 8]", "0", "a warp's threads across; 0 for as many as the block has"},
                      {"MIN_BLOCKS", "[1, 2]", "1", "on a multiprocessor, which caps the registers"}},
                     tiled_constraints(draft, unless)};

  const std::string staged = std::string(has_tensor_cores ? "TENSOR=0 " : "") +
                             "STAGE_A=1 STAGE_B=1 KS=1 BUFFERS=2 BAND=8 WARP_N=8 ";
  // The first start is for large matrices, and the second for those that would leave multiprocessors idle.
  space.for_gpus = {staged + fmt::format("VW=4 MS=8 NV=2 MB=16 NB=16 KL=8 UNROLL=8 MIN_BLOCKS={}",
                                         draft.is_float64 ? 1 : 2),
                    staged + "VW=4 MS=8 NV=2 MB=8 NB=16 KL=16 UNROLL=16 MIN_BLOCKS=2"};
  space.known = {{"True", "VW=1 MS=8 NV=2 KS=4 MB=2 NB=64 KL=128 STAGE_A=1 STAGE_B=0 UNROLL=32"}};
  if (!has_tensor_cores) return space;

  space.parameters.insert(
      space.parameters.begin(),
      {"TENSOR", "[0, 1]", "0", "1: MB x NB warps, each with MS x NV tiles of 16 x 16 on the tensor cores"});
  space.constraints.insert(
      space.constraints.end(),
      {"not TENSOR or (VW == 1 and KS == 1 and UNROLL == 1 and STAGE_A and STAGE_B and WARP_N == 0)",
       "not TENSOR or (2 <= MB * NB <= 16 and MS <= 4 and 16 <= KL <= 64 and KL * (MB * MS + NB * NV) <= 192 "
       "* MB * NB)",
       "not TENSOR or 8 * (MS * NV + NV + 1) + 24 <= 2048 // (MIN_BLOCKS * MB * NB)",
       fmt::format("not TENSOR or {} <= device.local_memory", kTensorBytes)});
  space.for_gpus.insert(space.for_gpus.begin(),
                        "TENSOR=1 MS=4 NV=2 MB=2 NB=4 KL=32 BUFFERS=2 BAND=8 MIN_BLOCKS=1");
  return space;
}

bool has_only_halves(const Draft& draft, const Step& step) {
  return std::ranges::all_of(step.read_in_reductions(), [&](const Element* factor) {
    return draft.program.find(factor->operand)->is_half;
  });
}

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
      draft.is_cuda && !draft.is_float64 && std::ranges::all_of(draft.steps, [&](const Step& each) {
        return each.kind != Step::Kind::kProduct || has_only_halves(draft, each);
      });
  draft.spaces.try_emplace(
      "product", draft.is_cuda ? cuda_space(draft, has_tensor_cores)
                               : opencl_space(draft, !a.is_deep() || draft.program.find(a.operand)->is_half));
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
  // still needs the result's old values, it keeps them in the scratch buffer instead.
  const bool needs_room =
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
