#pragma once

// The warp matrix functions for halves in tiles of 16 x 16 x 16, on the host. A lane has eight of an
// accumulator's sums, and the whole of a factor.
#include <cuda_fp16.h>

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major {
  static constexpr bool kByRows = true;
};
struct col_major {
  static constexpr bool kByRows = false;
};
enum layout_t { mem_row_major, mem_col_major };

template <class Use, int M, int N, int K, class Element, class Layout = void>
struct fragment {
  static_assert(M == 16 && N == 16 && K == 16);
  float at[16][16];
};

template <class Sum>
struct fragment<accumulator, 16, 16, 16, Sum> {
  static int row() { return standin_place.lane / 2; }
  static int column(int own) { return standin_place.lane % 2 + 2 * own; }
  float x[8];
};
template <class Sum>
using Sums = fragment<accumulator, 16, 16, 16, Sum>;

// As the programming guide demands: all lanes, 32-byte alignment, and a pitch of whole 16 bytes.
template <class Element>
void check_tile(const Element* tile, unsigned pitch) {
  assert(reinterpret_cast<size_t>(tile) % 32 == 0 && pitch * sizeof(Element) % 16 == 0);
  assert(__ballot_sync(~0u, 1) == ~0u);
}

template <class Sum>
void fill_fragment(Sums<Sum>& sums, float value) {
  for (float& sum : sums.x) sum = value;
}

template <class Use, class Layout>
void load_matrix_sync(fragment<Use, 16, 16, 16, half, Layout>& factor, const half* tile, unsigned pitch) {
  check_tile(tile, pitch);
  for (int i = 0; i < 16; ++i) {
    for (int j = 0; j < 16; ++j) factor.at[i][j] = tile[Layout::kByRows ? i * pitch + j : j * pitch + i];
  }
}

template <class Sum, class LayoutA, class LayoutB>
void mma_sync(Sums<Sum>& result, const fragment<matrix_a, 16, 16, 16, half, LayoutA>& a,
              const fragment<matrix_b, 16, 16, 16, half, LayoutB>& b, const Sums<Sum>& sums) {
  result = sums;
  for (int own = 0; own < 8; ++own) {
    for (int l = 0; l < 16; ++l) result.x[own] += a.at[sums.row()][l] * b.at[l][sums.column(own)];
  }
}

template <class Sum>
void store_matrix_sync(Sum* tile, const Sums<Sum>& sums, unsigned pitch, layout_t layout) {
  check_tile(tile, pitch);
  for (int own = 0; own < 8; ++own) {
    const int i = sums.row();
    const int j = sums.column(own);
    tile[layout == mem_row_major ? i * pitch + j : j * pitch + i] = sums.x[own];
  }
}

}  // namespace nvcuda::wmma
