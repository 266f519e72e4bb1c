// The transposition ("turn") family, which also applies the statement's other elementwise operations.
#include <fmt/format.h>

#include "kernels/generator/device_kinds.h"
#include "kernels/generator/families.h"

namespace tunefarm::kernels {
namespace {

// Returns the search space of the transposition kernel. Only OpenCL has non-temporal stores (STREAMING).
Draft::Space transposition_space(const Draft& draft) {
  Draft::Space space{{{"STYLE", R"(["NAIVE", "TILED", "PERMUTED", "SHUFFLED"])", R"("TILED")",
                       "through local memory; or only through registers, in two ways"},
                      {"TILE", "[16, 32, 64, 128, 256]", "32", "side of a group's tile"},
                      {"TILE_BLOCK", draft.block_values(), "64", "items in a group"},
                      {"TILE_LANES", draft.lane_values(), "1", "side of an item's square"},
                      {"BANK_PAD", "[0, 1]", "1", "spreads a tile's columns over the banks"},
                      {"DIAGONAL", "[0, 1]", "0", "order of the tiles"}},
                     {"STYLE == 'TILED' or not BANK_PAD",
                      fmt::format("STYLE != 'TILED' or {} * TILE * (TILE + BANK_PAD) <= {}",
                                  draft.real_bytes(), draft.static_local_bytes()),
                      draft.is_cuda ? "(TILE_LANES > 1) == (STYLE == 'PERMUTED')"
                                    : "(TILE_LANES > 1) == (STYLE in ['PERMUTED', 'SHUFFLED'])",
                      "TILE_BLOCK * TILE_LANES**2 <= TILE**2 and (TILE_BLOCK == 1 or TILE_LANES <= 8)"},
                     [](int lanes, bool) {
                       return each_after(fmt::format(R"(STYLE="SHUFFLED" TILE_BLOCK=1 TILE_LANES={})", lanes),
                                         {"TILE=64 STREAMING=1", "TILE=128 STREAMING=0",
                                          "TILE=256 STREAMING=1", "TILE=32 STREAMING=0"});
                     },
                     {R"(STYLE="TILED" TILE=32 TILE_BLOCK=256 BANK_PAD=1 DIAGONAL=0)",
                      R"(STYLE="TILED" TILE=32 TILE_BLOCK=256 BANK_PAD=1 DIAGONAL=1)"}};
  if (draft.is_cuda) {
    space.constraints.emplace_back("STYLE != 'SHUFFLED' or 32 * TILE_BLOCK <= TILE**2");
  } else {
    space.parameters.push_back({"STREAMING", "[0, 1]", "0", "a processor's stores go past its caches"});
    space.constraints.emplace_back("not STREAMING or (TILE_BLOCK == 1 and TILE_LANES > 1)");
  }
  return without_gpu_shapes_on_cpus(draft, std::move(space), "TILE_BLOCK == 1");
}

}  // namespace

const Element* transposed_in(const Step& step) {
  const std::vector<Index> across{{Axis::kColumn}, {Axis::kRow}};
  if (step.kind != Step::Kind::kMap) return nullptr;
  // A step that builds a diagonal matrix is excluded: the diagonal is evaluated lane by lane, and the
  // transposed value arrives as a whole vector.
  if (has_diagonal(step)) return nullptr;
  for (const Element* element : step.value.elements()) {
    if (element->indices.size() >= 2 && std::equal(across.begin(), across.end(), element->indices.end() - 2))
      return element;
  }
  return nullptr;
}

void add_transposition(Draft& draft, const Pack& pack, size_t number) {
  if (draft.spaces.try_emplace("turn", transposition_space(draft)).second) {
    draft.source +=
        "#define NAIVE 1\n#define TILED 2\n#define PERMUTED 3\n#define SHUFFLED 4\n"
        "#if STREAMING\n#define STORE_TURNED STORE_PAST_CACHE\n#else\n#define STORE_TURNED STORE\n#endif\n\n";
  }
  if (draft.is_cuda) draft.define("STREAMING", "0");

  // The template loads the transposed element and passes it to the epilogue, as if it were a reduction's
  // result.
  const Element transposed = *transposed_in(pack[0]);
  Step step = pack[0];
  Term::each(step.value, [&](Term& term) {
    if (term.kind == Term::Kind::kElement && term.element == transposed) term = {Term::Kind::kResult};
  });

  PackWriter writer(draft, pack, number);
  writer.set_matrix("A", transposed);
  add_put(draft, writer, step, "TILE_LANES", "STORE_TURNED");
  writer.add_template("turn");
  draft.launches.push_back(
      writer.launch("turn", "TILE_BLOCK",
                    fmt::format("{} * ceil_div({}, TILE) * ceil_div({}, TILE)", writer.extent(Axis::kBatch),
                                writer.extent(Axis::kRow), writer.extent(Axis::kColumn))));
  draft.multiples.emplace_back(step.extent(Axis::kRow), "TILE");
  draft.multiples.emplace_back(step.extent(Axis::kColumn), "TILE");
}

}  // namespace tunefarm::kernels
