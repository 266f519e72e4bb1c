#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "layout/chip.h"
#include "layout/orders.h"
#include "views/json.h"
#include "views/table.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::cli {
namespace {

struct RankedLayout {
  hlo::Order order;
  double padded_elements;
  layout::Storage storage;
  double memory_bytes;
};

// Returns the array's layouts, those with the least padding first. Beyond rank 6 (720 orders) it lists one
// order for each pair of most minor dimensions, as the other dimensions make no difference.
std::vector<RankedLayout> ranked_layouts(const hlo::Array& array, int64_t tile_rows) {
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

int run_layout(const LayoutFlags& flags) {
  const hlo::Shape shape = hlo::parse_shape(lower_case(flags.shape), Place{"SHAPE"});
  const hlo::Array& array = shape.array;
  if (shape.is_tuple || array.elements() == 0)
    throw InputError(Place{"SHAPE"}, "expected one array that has elements, such as f32[2,4,256]");
  if (flags.tile_rows % layout::kSublanes != 0)
    throw InputError(Place{"--tile-rows"}, "expected a multiple of 8");
  const Descriptor device = choose_devices({flags.device})[0].descriptor;
  if (!layout::is_tpu(device))
    throw InputError(Place{"--device"}, "only TPUs pad their tensors; give sim:tpu-v4 or sim:tpu-v5e");

  const auto elements = static_cast<double>(array.elements());
  Json layouts = Json::array();
  std::vector<Row> rows{
      {"layout", "elements in registers", "blow-up", "tile in memory", "bytes in memory", "blow-up"}};
  for (const auto& [order, padded_elements, storage, bytes] : ranked_layouts(array, flags.tile_rows)) {
    layouts.push_back({{"minor_to_major", order},
                       {"padded_elements", static_cast<uint64_t>(padded_elements)},
                       {"blow_up", padded_elements / elements},
                       {"memory_tile", storage.text()},
                       {"memory_bytes", bytes < 0x1p63 ? Json(static_cast<uint64_t>(bytes)) : Json(bytes)},
                       {"memory_blow_up", bytes / array.bytes()}});
    rows.push_back({hlo::to_text(order), fmt::format("{:.0f}", padded_elements),
                    fmt::format("{:.4g}x", padded_elements / elements), storage.text(),
                    fmt::format("{:.0f}", bytes), fmt::format("{:.4g}x", bytes / array.bytes())});
  }
  if (flags.json) {
    print_json({{"shape", array.text()}, {"device", json_of(device)}, {"layouts", std::move(layouts)}});
  } else {
    fmt::print("{} has {} elements. On a {}, best first:\n\n{}", array.text(), array.elements(), device.model,
               format_table(rows, 2));
  }
  return 0;
}

}  // namespace tunefarm::cli
