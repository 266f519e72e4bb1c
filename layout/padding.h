#pragma once

#include <optional>
#include <span>

#include "problem/hlo/shape.h"

// How a TPU pads an array: its most minor dimension goes to lanes, and the next to rows.
namespace tunefarm::layout {

constexpr int64_t kLanes = 128;
constexpr int64_t kSublanes = 8;

// Divides `size` by `piece`, rounding up.
constexpr int64_t pieces_of(int64_t size, int64_t piece) { return (size + piece - 1) / piece; }
constexpr int64_t rounded_up(int64_t size, int64_t piece) { return pieces_of(size, piece) * piece; }

// A tiled storage format, which XLA writes as T(rows,lanes)(packing,1). The default pads nothing.
struct Storage {
  int64_t rows = 1;
  int64_t lanes = 1;
  int64_t packing = 1;  // the number of adjacent rows that share a 32-bit word

  // Returns the multiple to which a dimension is padded. `place` counts from the most minor dimension.
  [[nodiscard]] int64_t piece_at(size_t place) const { return place == 0 ? lanes : place == 1 ? rows : 1; }
  [[nodiscard]] std::string text() const;
};

// Returns the storage in whole 8 x 128 registers, whatever the element type. A one-dimensional array fills
// them from end to end.
Storage in_registers(const hlo::Array& array);
// Returns the storage in device memory. An array of four rows or fewer gets a compact tile. `full_rows` is
// the height of a full tile. By default it is 8, or 32 for types of 8 bits or fewer.
Storage in_memory(const hlo::Array& array, const hlo::Order& order,
                  std::optional<int64_t> full_rows = std::nullopt);

double padded_elements(const hlo::Array& array, const hlo::Order& order, const Storage& storage);
// Returns the offset of an element in tiled storage, counted in elements. `index` and `sizes` go from minor
// to major, and must have at least two dimensions.
int64_t offset_of(std::span<const int64_t> index, std::span<const int64_t> sizes, const Storage& storage);

}  // namespace tunefarm::layout
