// The kernel families that make one pass over their operands: elementwise maps with reductions to scalars
// ("stream"), and reductions of rows and of columns.
#include <fmt/format.h>

#include "kernels/generator/device_kinds.h"
#include "kernels/generator/families.h"

namespace tunefarm::kernels {
namespace {

// Returns the loop body: each step's map, if `with_maps`, and its reductions, in order. `total` is a format
// string for an accumulator, whose "{}" is the reduction's index in the pack.
std::string work_of(const Draft& draft, const Pack& pack, const std::optional<Coder::Lanes>& lanes,
                    const std::string& total, bool with_maps) {
  Coder coder(draft.program, lanes);
  size_t fold = 0;
  for (const Step& step : pack) {
    if (with_maps && step.kind == Step::Kind::kMap) coder.assign(step, {});
    for (const Step::Reduction& reduction : step.reductions)
      coder.fold_into(fmt::format(fmt::runtime(total), fold++), reduction);
  }
  return coder.lines();
}

// Returns the code that computes and stores the results after the reductions, whose values are in the array
// `totals`. Maps are included only if `with_maps`.
std::string results_of(const Draft& draft, const Pack& pack, const std::string& totals, bool with_maps) {
  Coder coder(draft.program);
  size_t first = 0;
  for (const Step& step : pack) {
    if (with_maps || step.kind != Step::Kind::kMap)
      coder.assign(step, [&](size_t own) { return fmt::format("{}[{}]", totals, first + own); });
    first += step.reductions.size();
  }
  return coder.lines();
}

// Sets ${FOLD} to a tree reduction of `count` accumulators over a work-group of `block` items. TOGETHER_N is
// the number of accumulators that fit into local memory at once.
void set_group_fold(Draft& draft, PackWriter& writer, const std::string& block, const std::string& count) {
  writer.set("BLOCK", block);
  writer.set("COUNT", count);
  writer.set("FOLD", writer.folds() > 0 ? writer.filled("fold") : "");
  if (writer.folds() == 0) return;
  draft.define(fmt::format("TOGETHER_{}", writer.number()),
               fmt::format("max(1, min({}, {} // ({} * {})))", count, draft.static_local_bytes(),
                           draft.real_bytes(), block));
}

// Returns whether the pack's loops can be collapsed into one: there is a single row, or all its matrices are
// dense and are accessed in memory order.
bool is_one_line(const Program& program, const Pack& pack) {
  const Step& leader = leader_of(pack);
  std::vector<Index> plain{{Axis::kRow}, {Axis::kColumn}};
  if (leader.extent(Axis::kBatch) != Extent()) plain.insert(plain.begin(), {Axis::kBatch});
  if (plain.size() == 2 && leader.extent(Axis::kRow) == Extent()) return true;

  bool are_dense = true;
  const auto look_at = [&](const Element& element) {
    const Operand* operand = program.find(element.operand);
    are_dense = are_dense && (element.indices.empty() || (operand != nullptr && element.indices == plain &&
                                                          !operand->leading && !operand->stride));
  };
  for (const Step& step : pack) {
    look_at(step.target);
    Term::each(step.value, [&](const Term& term) { look_at(term.element); });
    for (const Step::Reduction& reduction : step.reductions)
      Term::each(reduction.body, [&](const Term& term) { look_at(term.element); });
  }
  return are_dense;
}

// Sets the words by which the groups of a row or column reduction take turns at the matrices of a batch: ROW
// is the matrix, and GROUP the group's number within it. Returns the factor for the number of groups.
std::string share_out_batch(PackWriter& writer, const Step& leader) {
  const bool is_batch = leader.target.indices.size() == 2;
  const std::string matrices = code_of(leader.extent(Axis::kRow));
  writer.set("MATRIX", is_batch ? fmt::format("const long row = GROUP % {};", matrices) : "");
  writer.set("ROW", is_batch ? "row" : "0");
  writer.set("GROUP", is_batch ? fmt::format("(GROUP / {})", matrices) : "GROUP");
  return is_batch ? writer.extent(Axis::kRow) + " * " : "";
}

Draft::Space stream_space(const Draft& draft) {
  Draft::Space space{
      {{"LANES", draft.lane_values(), "1", "reals in a vector"},
       {"CHAINS", "[1, 2, 4, 8]", "1", "vectors that an item has in flight"},
       {"BLOCK", draft.is_cuda ? "[64, 128, 256, 512]" : "[1, 64, 128, 256, 512]", "64", "items in a group"},
       {"GROUPS", "[1, 2, 8, 32, 128, 512, 2048, 8192]", "128", "at most"},
       {"CONTIGUOUS", "[0, 1]", "0", "each group takes one stretch"}},
      {"LANES * CHAINS <= (64 if BLOCK == 1 else 16)",
       // Require many accumulators, because a single floating-point sum stalls long before its last term.
       "LANES * CHAINS * BLOCK * GROUPS >= 64"},
      [](int lanes, bool) {
        return each_after(
            fmt::format("LANES={} BLOCK=1 CONTIGUOUS=1", lanes),
            {"CHAINS=4 GROUPS=32", "CHAINS=4 GROUPS=8", "CHAINS=1 GROUPS=128", "CHAINS=2 GROUPS=512"});
      },
      each_after("LANES=4 CONTIGUOUS=0", {"CHAINS=2 BLOCK=256 GROUPS=2048", "CHAINS=1 BLOCK=256 GROUPS=8192",
                                          "CHAINS=4 BLOCK=128 GROUPS=512"})};
  return without_gpu_shapes_on_cpus(draft, std::move(space), "BLOCK == 1 and CONTIGUOUS");
}

Draft::Space rows_space(const Draft& draft) {
  Draft::Space space{
      {{"ROW_LANES", draft.lane_values(), "1", "reals in a vector"},
       {"ROWS", "[1, 2, 4, 8]", "1", "that a group folds at once"},
       {"ROW_BLOCK", draft.block_values(), "64", "items in a group"}},
      {"ROW_BLOCK == 1 or ROW_LANES * ROWS <= 32"},
      [](int lanes, bool) {
        return each_after(fmt::format("ROW_LANES={} ROW_BLOCK=1", lanes), {"ROWS=4", "ROWS=8", "ROWS=2"});
      },
      each_after("ROW_LANES=4", {"ROWS=2 ROW_BLOCK=128", "ROWS=1 ROW_BLOCK=256", "ROWS=4 ROW_BLOCK=32"})};
  return without_gpu_shapes_on_cpus(draft, std::move(space), "ROW_BLOCK == 1");
}

Draft::Space columns_space(const Draft& draft) {
  Draft::Space space{
      {{"COLUMN_LANES", draft.lane_values(), "1", "reals in a vector"},
       {"COLUMN_CHAINS", "[1, 2, 4, 8, 16]", "1", "vectors that an item folds"},
       {"COLUMN_BLOCK", draft.block_values(), "64", "items in a group"},
       {"COLUMN_DEPTH", "[8, 16, 32, 128, 512, 2048]", "128", "rows in a group's slice"},
       {"COLUMN_RUN", draft.is_cuda ? "[1]" : "[1, 64, 1024]", "1", "spans that a lone item walks along"},
       {"COLUMN_ROWS", draft.is_cuda ? "[1]" : "[1, 2, 4, 8]", "1",
        "rows that it reads side by side on that walk"}},
      {"COLUMN_BLOCK == 1 or (COLUMN_LANES * COLUMN_CHAINS <= 16 and COLUMN_RUN == 1)",
       "(COLUMN_RUN == 1) == (COLUMN_ROWS == 1)"},
      [](int lanes, bool) {
        return each_after(fmt::format("COLUMN_LANES={} COLUMN_BLOCK=1", lanes),
                          {"COLUMN_CHAINS=1 COLUMN_DEPTH=512 COLUMN_RUN=1024 COLUMN_ROWS=4",
                           "COLUMN_CHAINS=4 COLUMN_DEPTH=512 COLUMN_RUN=1024 COLUMN_ROWS=4",
                           "COLUMN_CHAINS=4 COLUMN_DEPTH=128 COLUMN_RUN=1024 COLUMN_ROWS=8",
                           "COLUMN_CHAINS=2 COLUMN_DEPTH=2048 COLUMN_RUN=64 COLUMN_ROWS=4"});
      },
      each_after("COLUMN_LANES=4 COLUMN_CHAINS=1 COLUMN_RUN=1",
                 {"COLUMN_BLOCK=128 COLUMN_DEPTH=32", "COLUMN_BLOCK=64 COLUMN_DEPTH=128"})};
  return without_gpu_shapes_on_cpus(draft, std::move(space), "COLUMN_BLOCK == 1");
}

}  // namespace

void add_stream(Draft& draft, const Pack& pack, size_t number) {
  draft.spaces["stream"] = stream_space(draft);
  const Step& leader = leader_of(pack);
  PackWriter writer(draft, pack, number);
  if (writer.folds() > 0) writer.add_scratch("partial", fmt::format("{} * GROUPS", writer.folds()));
  set_group_fold(draft, writer, "BLOCK", std::to_string(writer.folds()));
  draft.source += fold_functions(pack, number);

  // The first kernel runs the maps, and leaves one partial result for each work-group and reduction.
  writer.set("LENGTH", "1");
  writer.set("LINES", "1");
  if (has_loops(leader)) {
    const Extent& rows = leader.extent(Axis::kRow);
    const Extent& columns = leader.extent(Axis::kColumn);
    const Extent lines = leader.extent(Axis::kBatch) * rows;
    const bool is_flat = is_one_line(draft.program, pack);
    const Extent length = is_flat ? lines * columns : columns;
    const Extent walked = is_flat ? Extent() : lines;
    writer.set("LENGTH", code_of(length));
    writer.set("LINES", code_of(walked));
    writer.set("PLACE",
               is_flat ? "const long line = 0, batch = 0, row = 0;"
                       : fmt::format("const long line = at / in_line, batch = line / {0}, row = line % {0};",
                                     code_of(rows)));
    writer.set("VECTOR_WORK", work_of(draft, pack, Coder::Lanes{"LANES"}, "chains[chain][{}]", true));
    writer.set("SCALAR_WORK", work_of(draft, pack, std::nullopt, "totals[{}]", true));
    writer.add_template("stream");
    draft.launches.push_back(writer.launch(
        "stream", "BLOCK",
        fmt::format("min(GROUPS, {} * ceil_div({}, BLOCK * CHAINS * LANES))", walked.text(), length.text())));
    draft.multiples.emplace_back(columns, "BLOCK * CHAINS * LANES");
  }

  // The second kernel, a single work-group, combines the partial results and computes the scalars.
  if (std::ranges::count(pack, Step::Kind::kTotal, &Step::kind) == 0) return;
  writer.set("RESULTS", results_of(draft, pack, "totals", false));
  writer.add_template("scalars");
  draft.launches.push_back(writer.launch("scalars", "BLOCK", "1"));
}

void add_rows(Draft& draft, const Pack& pack, size_t number) {
  draft.spaces["rows"] = rows_space(draft);
  PackWriter writer(draft, pack, number);
  const std::string matrices = share_out_batch(writer, pack[0]);
  set_group_fold(draft, writer, "ROW_BLOCK", fmt::format("(ROWS * {})", writer.folds()));
  writer.set("VECTOR_WORK",
             work_of(draft, pack, Coder::Lanes{"ROW_LANES", Axis::kDepth}, "chains[chain][{}]", false));
  writer.set("SCALAR_WORK", work_of(draft, pack, std::nullopt, "own[{}]", false));
  writer.set("RESULTS", results_of(draft, pack, "own", true));
  draft.source += fold_functions(pack, number);
  writer.add_template("rows");
  draft.launches.push_back(writer.launch(
      "rows", "ROW_BLOCK", fmt::format("{}ceil_div({}, ROWS)", matrices, writer.extent(Axis::kColumn))));
  draft.multiples.emplace_back(pack[0].extent(Axis::kColumn), "ROWS");
  draft.multiples.emplace_back(pack[0].extent(Axis::kDepth), "ROW_LANES");
}

void add_columns(Draft& draft, const Pack& pack, size_t number) {
  draft.spaces["columns"] = columns_space(draft);
  PackWriter writer(draft, pack, number);
  const std::string span = "COLUMN_BLOCK * COLUMN_CHAINS * COLUMN_LANES";
  const std::string length = writer.extent(Axis::kColumn);
  const std::string matrices = share_out_batch(writer, pack[0]);
  const std::string slices =
      fmt::format("{}ceil_div({}, COLUMN_DEPTH)", matrices, writer.extent(Axis::kDepth));
  writer.add_scratch("partial", fmt::format("{} * {} * {}", slices, writer.folds(), length));
  writer.set("VECTOR_WORK", work_of(draft, pack, Coder::Lanes{"COLUMN_LANES"}, "chains[chain][{}]", false));
  writer.set("SCALAR_WORK", work_of(draft, pack, std::nullopt, "own[{}]", false));
  writer.set("RESULTS", results_of(draft, pack, "own", true));
  draft.source += fold_functions(pack, number);
  writer.add_template("columns");
  // The first kernel reduces each slice of the depth, and the second combines the slices' partial results.
  draft.launches.push_back(writer.launch(
      "columns", "COLUMN_BLOCK", fmt::format("{} * ceil_div({}, {} * COLUMN_RUN)", slices, length, span)));
  draft.launches.push_back(
      writer.launch("slices", "64", fmt::format("{}ceil_div({}, 64)", matrices, length)));
  draft.multiples.emplace_back(pack[0].extent(Axis::kColumn), span);
  draft.multiples.emplace_back(pack[0].extent(Axis::kDepth), "COLUMN_DEPTH");
}

}  // namespace tunefarm::kernels
