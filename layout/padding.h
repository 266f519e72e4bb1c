#pragma once

#include <span>

#include "problem/hlo/shape.h"

// How a TPU pads an array: its most minor dimension goes to lanes, and the next to rows.
namespace tunefarm::layout {

constexpr int64_t kLanes = 128;
constexpr int64_t kSublanes = 8;

constexpr int64_t pieces_of(int64_t size, int64_t piece) { return (size + piece - 1) / piece; }
constexpr int64_t rounded_up(int64_t size, int64_t piece) { return pieces_of(size, piece) * piece; }

// XLA's T(rows,lanes)(packing,1). As it is made, it pads nothing.
struct Storage {
  int64_t rows = 1;
  int64_t lanes = 1;
  int64_t packing = 1;  // neighbouring rows that share a word

  // What the size at this place, from minor to major, is padded to a multiple of.
  [[nodiscard]] int64_t piece_at(size_t place) const { return place == 0 ? lanes : place == 1 ? rows : 1; }
  [[nodiscard]] std::string text() const;
};

// Whole 8 x 128 registers, whatever the type. An array of one dimension fills them from end to end.
Storage in_registers(const hlo::Array& array);
// With the compact tile for four rows or fewer. `rows` is that of a full tile; 0 takes 8, or 32 for 8-bit
// types.
Storage in_memory(const hlo::Array& array, const hlo::Order& order, int64_t rows = 0);

double padded_elements(const hlo::Array& array, const hlo::Order& order, const Storage& storage);
// In elements. Both go from minor to major, and have two dimensions or more.
int64_t offset_of(std::span<const int64_t> index, std::span<const int64_t> sizes, const Storage& storage);

}  // namespace tunefarm::layout
