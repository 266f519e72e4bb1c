import numpy as np
from kernel_tuner import tune_kernel

source = """
__kernel void matmul(__global float* c, __global const float* a, __global const float* b, int n) {
  const int x = get_global_id(0) * tile_size_x, y = get_global_id(1) * tile_size_y;
  float sums[tile_size_y][tile_size_x] = {{0}};
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < tile_size_y; ++i)
      for (int j = 0; j < tile_size_x; ++j) sums[i][j] += a[(y + i) * n + k] * b[k * n + x + j];
  for (int i = 0; i < tile_size_y; ++i)
    for (int j = 0; j < tile_size_x; ++j) c[(y + i) * n + x + j] = sums[i][j];
}
"""
n = 384
a, b = np.random.default_rng(0).random((2, n, n), dtype=np.float32)
tune_params = {"block_size_x": [2, 8], "block_size_y": [2, 8], "tile_size_x": [2, 8, 16], "tile_size_y": [1, 4]}

results, env = tune_kernel(
    "matmul",
    source,
    (n, n),
    [np.zeros_like(a), a, b, np.int32(n)],
    tune_params,
    grid_div_x=["block_size_x", "tile_size_x"],
    grid_div_y=["block_size_y", "tile_size_y"],
    restrictions="block_size_x >= block_size_y",
    answer=[a @ b, None, None, None],
    atol=1e-3,
    metrics={"GFLOP/s": lambda p: 2 * n**3 / p["time"] / 1e6},
)
