#include "kernels/generator/one_pass_space.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/generator/device_kinds.h"

namespace tunefarm::kernels {
namespace {

// Returns the number of elements in 16 bytes of the narrowest matrix, up to 8.
int lanes_of_a_wide_load(const Draft& draft) {
  size_t bytes = 8;
  for (const Operand& operand : draft.program.operands) {
    if (operand.shape.size() >= 2) bytes = std::min(bytes, draft.type_of(operand.name).bytes);
  }
  return std::min(static_cast<int>(16 / bytes), 8);
}

// Returns starts whose items hold from 8 to 64 registers' worth of a row. The last is for unaligned rows.
std::vector<std::string> one_pass_gpu_starts(const Draft& draft) {
  const int lanes = lanes_of_a_wide_load(draft);
  const int words = lanes * draft.real_bytes() / 4;
  std::vector<std::string> starts;
  const auto add = [&](int width, int held, int team, int block) {
    starts.push_back(fmt::format("PASS_LANES={} PASS_HELD={} PASS_TEAM={} PASS_BLOCK={}", width,
                                 std::max(held, 1), team, block));
  };
  // Some OpenCL devices have no groups of over 256 items.
  const int widest = draft.is_cuda ? 1024 : 256;
  add(lanes, 16 / words, widest, 128);
  add(lanes, 32 / words, widest, 128);
  add(lanes, 8 / words, widest, 256);
  add(lanes, 64 / words, 256, 64);
  if (!draft.is_cuda) add(lanes, 32 / words, 1024, 256);
  add(1, 8, widest, 128);
  return starts;
}

std::vector<std::string> one_pass_processor_starts(int lanes, bool /*has_32_registers*/) {
  return each_after(fmt::format("PASS_LANES={} PASS_HELD=4 PASS_TEAM=1 PASS_BLOCK=1", lanes),
                    {"PASS_STREAMING=1 PASS_AHEAD=1", "PASS_STREAMING=0 PASS_AHEAD=0",
                     "PASS_STREAMING=1 PASS_AHEAD=2", "PASS_STREAMING=0 PASS_AHEAD=1"});
}

}  // namespace

Draft::Space one_pass_space(const Draft& draft) {
  Draft::Space space{
      {{"PASS_LANES", draft.is_cuda ? "[1, 2, 4, 8]" : draft.lane_values(), "1", "reals in a vector"},
       {"PASS_HELD", "[1, 2, 4, 8, 16, 32]", "4", "vectors of a row in an item's registers"},
       {"PASS_TEAM", draft.is_cuda ? "[32, 64, 256, 1024]" : "[1, 32, 64, 256, 1024]", "64",
        "most items for a row; a short row gets fewer"},
       {"PASS_BLOCK", draft.block_values(), "64", "least items in a group"}},
      {"PASS_LANES * PASS_HELD <= 128", "PASS_TEAM <= device.max_group_size"},
      one_pass_processor_starts,
      one_pass_gpu_starts(draft)};
  if (draft.is_cuda) return space;

  space.parameters.insert(
      space.parameters.end(),
      {{"PASS_STREAMING", "[0, 1]", "0", "a processor's stores go past its caches"},
       {"PASS_AHEAD", "[0, 1, 2]", "0", "it fetches the next row in the second sweep, or in the last"}});
  space.constraints.insert(
      space.constraints.end(),
      {"(PASS_BLOCK == 1) == (PASS_TEAM == 1)", "PASS_BLOCK > 1 or (device.type == 'cpu' and PASS_HELD <= 8)",
       "(PASS_BLOCK == 1 and PASS_LANES > 1) or not (PASS_STREAMING or PASS_AHEAD)"});
  return without_gpu_shapes_on_cpus(draft, std::move(space), "PASS_BLOCK == 1");
}

RowSharing row_sharing(const Draft& draft, const std::string& length, size_t held_values) {
  // An item holds up to 128 words, and needs room for 48 more reals. A group has 65,536 registers.
  const size_t per_lane = held_values * static_cast<size_t>(draft.real_bytes()) / 4;
  const std::string words = per_lane == 1 ? "PASS_LANES" : fmt::format("PASS_LANES * {}", per_lane);
  const std::string held =
      per_lane == 1 ? "PASS_HELD" : fmt::format("min(PASS_HELD, max(1, 128 // ({})))", words);
  const std::string team = fmt::format(
      "max(TEAM for TEAM in [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024] if TEAM == 1 or (TEAM <= PASS_TEAM "
      "and "
      "TEAM * ({0} * {1} + {3}) <= 65536 and TEAM * {0} * PASS_LANES < 2 * {2}))",
      held, words, length, 48 * draft.real_bytes() / 4);
  const std::string vectors = fmt::format("{} // PASS_LANES", length);

  // A lone item holds the row in its cache, and works through it in rounds.
  const auto unless_alone = [](const char* alone, const std::string& shared) {
    return fmt::format("{} if PASS_BLOCK == 1 else {}", alone, shared);
  };
  return {team, fmt::format("max(PASS_BLOCK, {})", team),
          unless_alone("PASS_HELD", fmt::format("max(1, min({}, ceil_div({}, {})))", held, vectors, team)),
          unless_alone("PASS_HELD", fmt::format("min({}, {} // {})", held, vectors, team)),
          unless_alone("1", fmt::format("int({0} % PASS_LANES > 0 or {0} > PASS_LANES * {1} * {2})", length,
                                        held, team))};
}

}  // namespace tunefarm::kernels
