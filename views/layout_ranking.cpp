#include "views/layout_ranking.h"

#include <fmt/format.h>

#include "views/table.h"

namespace tunefarm {

std::string layout_ranking_text(const app::LayoutRanking& ranking) {
  const hlo::Array& array = ranking.array;
  const auto elements = static_cast<double>(array.elements());
  std::vector<Row> rows{
      {"layout", "elements in registers", "blow-up", "tile in memory", "bytes in memory", "blow-up"}};
  for (const auto& [order, padded_elements, storage, bytes] : ranking.layouts) {
    rows.push_back({hlo::to_text(order), fmt::format("{:.0f}", padded_elements),
                    fmt::format("{:.4g}x", padded_elements / elements), storage.text(),
                    fmt::format("{:.0f}", bytes), fmt::format("{:.4g}x", bytes / array.bytes())});
  }
  return fmt::format("{} has {} elements. On a {}, best first:\n\n{}", array.text(), array.elements(),
                     ranking.device.model, format_table(rows, /*indent=*/2));
}

Json layout_ranking_json(const app::LayoutRanking& ranking) {
  const hlo::Array& array = ranking.array;
  const auto elements = static_cast<double>(array.elements());
  Json layouts = Json::array();
  for (const auto& [order, padded_elements, storage, bytes] : ranking.layouts) {
    layouts.push_back({{"minor_to_major", order},
                       {"padded_elements", static_cast<uint64_t>(padded_elements)},
                       {"blow_up", padded_elements / elements},
                       {"memory_tile", storage.text()},
                       {"memory_bytes", bytes < 0x1p63 ? Json(static_cast<uint64_t>(bytes)) : Json(bytes)},
                       {"memory_blow_up", bytes / array.bytes()}});
  }
  return {{"shape", array.text()}, {"device", json_of(ranking.device)}, {"layouts", std::move(layouts)}};
}

}  // namespace tunefarm
