#pragma once

#include "tests/cuda/ptx/numbers.h"
#include "tests/cuda/ptx/pending.h"

// Which lane holds which element, after the PTX manual's "Matrix Fragments". Four lanes share a row.
namespace standin::ptx {

// The place of a lane's sum among a warp's 16 rows. The sums come in pairs of neighbours, which alternate
// between the upper and the lower 8 rows, and move on by 8 columns.
inline unsigned place_of_sum(unsigned lane, unsigned sum, unsigned columns) {
  return (lane / 4 + sum / 2 % 2 * 8) * columns + sum / 4 * 8 + lane % 4 * 2 + sum % 2;
}

// Writes a factor by rows of `depth`: a as it is, b transposed. A register holds neighbours along k. The
// registers alternate between the upper and the lower 8 rows, if there are 16, and then move on along k.
void read_factor(Frames warp, const Terms& registers, const Format& format, unsigned depth,
                 std::span<double> factor);

inline unsigned elements_per_register(const Format& format) {
  return format.bytes < 4 ? 4 / format.bytes : 1;
}

}  // namespace standin::ptx
