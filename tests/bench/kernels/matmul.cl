// c = a b for square matrices whose side is a multiple of every block. A work-item sums TILE_Y x TILE_X elements.
__kernel void matmul(int width, __global const float* restrict a, __global const float* restrict b,
                     __global float* restrict c) {
  const int left = get_global_id(0) * TILE_X;
  const int top = get_global_id(1) * TILE_Y;
  float sums[TILE_Y][TILE_X] = {{0}};
#if STAGED
  __local float panel[DEPTH][BLOCK_X * TILE_X];
#endif
  for (int first = 0; first < width; first += DEPTH) {
#if STAGED
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = get_local_id(1); k < DEPTH; k += BLOCK_Y) {
      for (int i = 0; i < TILE_X; ++i) panel[k][get_local_id(0) * TILE_X + i] = b[(first + k) * width + left + i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#define RIGHT(k, i) panel[k][get_local_id(0) * TILE_X + (i)]
#else
#define RIGHT(k, i) b[(first + (k)) * width + left + (i)]
#endif
    for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
      for (int j = 0; j < TILE_Y; ++j) {
        const float factor = a[(top + j) * width + first + k];
#pragma unroll
        for (int i = 0; i < TILE_X; ++i) sums[j][i] += factor * RIGHT(k, i);
      }
    }
  }
  for (int j = 0; j < TILE_Y; ++j) {
    for (int i = 0; i < TILE_X; ++i) c[(top + j) * width + left + i] = sums[j][i];
  }
}
