// C = A B from halves, with sums in float32. A warp computes TILES_M x TILES_N tiles of 16 x 16.
#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

__global__ void multiply(int m, int n, int k, const half* __restrict__ a, const half* __restrict__ b,
                         float* __restrict__ c) {
  const size_t top = (blockIdx.y * WARPS_M + threadIdx.y) * TILES_M * 16;
  const size_t left = (blockIdx.x * WARPS_N + threadIdx.x / 32) * TILES_N * 16;
  if (top >= m || left >= n) return;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[TILES_M][TILES_N];
  for (auto& row : sums) {
    for (auto& tile : row) wmma::fill_fragment(tile, 0.0f);
  }
  for (size_t step = 0; step < k; step += 16) {
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> of_b[TILES_N];
#pragma unroll
    for (int j = 0; j < TILES_N; ++j) wmma::load_matrix_sync(of_b[j], b + step * n + left + 16 * j, n);
#pragma unroll
    for (int i = 0; i < TILES_M; ++i) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> of_a;
      wmma::load_matrix_sync(of_a, a + (top + 16 * i) * k + step, k);
#pragma unroll
      for (int j = 0; j < TILES_N; ++j) wmma::mma_sync(sums[i][j], of_a, of_b[j], sums[i][j]);
    }
  }
#pragma unroll
  for (int i = 0; i < TILES_M; ++i) {
#pragma unroll
    for (int j = 0; j < TILES_N; ++j) {
      wmma::store_matrix_sync(c + (top + 16 * i) * n + left + 16 * j, sums[i][j], n, wmma::mem_row_major);
    }
  }
}

__global__ void reference(int n, int k, const half* a, const half* b, float* c) {
  const size_t column = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (size_t l = 0; l < k; ++l) sum += __half2float(a[row * k + l]) * __half2float(b[l * n + column]);
  c[row * n + column] = sum;
}
