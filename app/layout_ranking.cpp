#include "app/layout_ranking.h"

#include <algorithm>

#include "common/text.h"
#include "layout/orders.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::app {
namespace {

// Returns the array's layouts, those with the least padding first. Beyond rank 6 (720 orders) it lists one
// order for each pair of most minor dimensions, as the other dimensions make no difference.
std::vector<RankedLayout> ranked_layouts(const hlo::Array& array, std::optional<int64_t> tile_rows) {
  constexpr size_t kMaxRankInFull = 6;
  const hlo::Order usual = hlo::row_major(array.rank());
  std::vector<RankedLayout> all;
  for (hlo::Order& order :
       layout::orders_leading_with(usual, usual, array.rank() <= kMaxRankInFull ? array.rank() : 2)) {
    const layout::Storage storage = layout::in_memory(array, order, tile_rows);
    const double in_registers = layout::padded_elements(array, order, layout::in_registers(array));
    const double bytes = layout::padded_elements(array, order, storage) * array.element_bytes();
    all.push_back({std::move(order), in_registers, storage, bytes});
  }
  std::ranges::stable_sort(
      all, {}, [](const RankedLayout& each) { return std::pair(each.padded_elements, each.memory_bytes); });
  return all;
}

}  // namespace

LayoutRanking rank_layouts(const LayoutOptions& options) {
  const hlo::Shape shape = hlo::parse_shape(lower_case(options.shape), Place{"SHAPE"});
  const hlo::Array& array = shape.array;
  if (shape.is_tuple || array.elements() == 0)
    throw InputError(Place{"SHAPE"}, "expected one array that has elements, such as f32[2,4,256]");
  if (options.tile_rows && *options.tile_rows % layout::kSublanes != 0)
    throw InputError(Place{"--tile-rows"}, "expected a multiple of 8");
  const Descriptor device = choose_devices({options.device})[0].descriptor;
  if (!layout::is_tpu(device))
    throw InputError(Place{"--device"}, "only TPUs pad their tensors; give sim:tpu-v4 or sim:tpu-v5e");

  return {array, device, ranked_layouts(array, options.tile_rows)};
}

}  // namespace tunefarm::app
