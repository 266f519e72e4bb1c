#include "layout/padding.h"

#include <fmt/format.h>

#include <algorithm>

namespace tunefarm::layout {

std::string Storage::text() const {
  if (rows == 1) return lanes == 1 ? "" : fmt::format("T({})", lanes);
  return fmt::format("T({},{}){}", rows, lanes, packing > 1 ? fmt::format("({},1)", packing) : "");
}

Storage in_registers(const hlo::Array& array) {
  return array.rank() < 2 ? Storage{1, kSublanes * kLanes} : Storage{kSublanes, kLanes};
}

Storage in_memory(const hlo::Array& array, const hlo::Order& order, std::optional<int64_t> full_rows) {
  if (array.rank() < 2) return array.rank() == 0 ? Storage() : in_registers(array);
  const int64_t packing = std::max<int64_t>(32 / array.bits, 1);
  const int64_t height = array.sizes[order[1]];
  int64_t rows = full_rows.value_or(array.bits <= 8 ? 4 * kSublanes : kSublanes);
  if (height <= 4) rows = height <= 2 ? 2 : 4;
  return {std::max(rows, packing), kLanes, packing};
}

double padded_elements(const hlo::Array& array, const hlo::Order& order, const Storage& storage) {
  double elements = order.empty() ? static_cast<double>(storage.lanes) : 1;
  for (size_t place = 0; place < order.size(); ++place)
    elements *= static_cast<double>(rounded_up(array.sizes[order[place]], storage.piece_at(place)));
  return elements;
}

int64_t offset_of(std::span<const int64_t> index, std::span<const int64_t> sizes, const Storage& storage) {
  const auto [rows, lanes, packing] = storage;
  int64_t tile = 0;
  for (size_t place = index.size(); place-- > 2;) tile = tile * sizes[place] + index[place];
  tile = (tile * pieces_of(sizes[1], rows) + index[1] / rows) * pieces_of(sizes[0], lanes) + index[0] / lanes;
  const int64_t row = index[1] % rows;
  return tile * rows * lanes + (row / packing * lanes + index[0] % lanes) * packing + row % packing;
}

}  // namespace tunefarm::layout
