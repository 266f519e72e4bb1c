// One step of heat diffusion on a width x height grid. Cells beyond the edge repeat the edge.

#define AT(x, y) in[(size_t)clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)]

__kernel void diffuse(int width, int height, float rate, __global const float* restrict in,
                      __global float* restrict out) {
  const int x = get_global_id(0);
  const int top = get_global_id(1) * ROWS;

#if STAGED
  // The group's cells and a border of one.
  __local float tile[BLOCK_Y * ROWS + 2][BLOCK_X + 2];
  const int tile_x = (int)get_group_id(0) * BLOCK_X - 1;
  const int tile_y = (int)get_group_id(1) * BLOCK_Y * ROWS - 1;
  for (int j = get_local_id(1); j < BLOCK_Y * ROWS + 2; j += BLOCK_Y) {
    for (int i = get_local_id(0); i < BLOCK_X + 2; i += BLOCK_X) tile[j][i] = AT(tile_x + i, tile_y + j);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#define CELL(x, y) tile[(y) - tile_y][(x) - tile_x]
#else
#define CELL(x, y) AT(x, y)
#endif

  if (x >= width) return;
  // Walking down a column, each cell is read once and serves three rows.
  float above = CELL(x, top - 1);
  float centre = CELL(x, top);
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    const int y = top + row;
    const float below = CELL(x, y + 1);
    if (y < height) {
      out[(size_t)y * width + x] = centre + rate * (above + below + CELL(x - 1, y) + CELL(x + 1, y) - 4 * centre);
    }
    above = centre;
    centre = below;
  }
}

__kernel void reference(int width, int height, float rate, __global const float* in, __global float* out) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const float neighbours = AT(x, y - 1) + AT(x, y + 1) + AT(x - 1, y) + AT(x + 1, y);
  out[(size_t)y * width + x] = AT(x, y) + rate * (neighbours - 4 * AT(x, y));
}
