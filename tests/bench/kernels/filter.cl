// A 15 x 15 convolution of 4096 x 4096, with the parameters of the recorded one. An item's outputs lie a group apart.
#define SIDE 4096
#define TAPS 15
#define PITCH (SIDE + TAPS - 1)
#define WIDE (block_size_x * tile_size_x)
#define HIGH (block_size_y * tile_size_y)
// With padding, a warp that spans several rows still meets each bank once.
#define PADDING (use_padding ? (block_size_x - WIDE - TAPS + 1) & 31 : 0)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

__kernel void filter(__global const float* restrict image, __constant float* weights, __global float* restrict out) {
  const int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * WIDE, top = get_group_id(1) * HIGH;
#if use_shmem
  __local float staged[HIGH + TAPS - 1][WIDE + TAPS - 1 + PADDING];
  for (int row = y; row < HIGH + TAPS - 1; row += block_size_y) {
    for (int column = x; column < WIDE + TAPS - 1; column += block_size_x) {
      if (top + row < PITCH && left + column < PITCH) staged[row][column] = image[(top + row) * PITCH + left + column];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#define AT(row, column) staged[y + (row)][x + (column)]
#else
  __global const float* own = image + (top + y) * PITCH + left + x;
#define AT(row, column) own[(row) * PITCH + (column)]
#endif
  float sums[tile_size_y][tile_size_x] = {{0}};
  EACH(v, TAPS) EACH(u, TAPS) EACH(j, tile_size_y) EACH(i, tile_size_x) {
    sums[j][i] += AT(j * block_size_y + v, i * block_size_x + u) * weights[v * TAPS + u];
  }
  EACH(j, tile_size_y) EACH(i, tile_size_x) {
    const int row = top + y + j * block_size_y, column = left + x + i * block_size_x;
    if (row < SIDE && column < SIDE) out[row * SIDE + column] = sums[j][i];
  }
}
