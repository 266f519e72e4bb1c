import numpy as np
from kernel_tuner import tune_kernel

source = """
__kernel void smooth(__global float* out, __global const float* in) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x >= WIDTH - 1 || y >= HEIGHT - 1) return;
  const int at = y * WIDTH + x;
  out[at] = (in[at] + in[at - 1] + in[at + 1] + in[at - WIDTH] + in[at + WIDTH]) / 5;
}
"""
width, height = 2048, 1024
grid = np.random.default_rng(0).random((height, width), dtype=np.float32)
smoothed = np.zeros_like(grid)
smoothed[1:-1, 1:-1] = (grid[1:-1, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:] + grid[:-2, 1:-1] + grid[2:, 1:-1]) / 5
tune_params = {"columns": [2, 16, 128, 1024], "rows": [1, 4, 16, 64]}

results, env = tune_kernel(
    "smooth",
    source,
    (width, height),
    [np.zeros_like(grid), grid],
    tune_params,
    restrictions=["columns >= rows", "columns * rows != 64"],
    block_size_names=["columns", "rows"],
    compiler_options=[f"-DWIDTH={width}", f"-DHEIGHT={height}"],
    answer=[smoothed, None],
    lang="OpenCL",
)
