import numpy as np
from kernel_tuner import tune_kernel

source = """
__kernel void vector_add(__global float* c, __global const float* a, __global const float* b, int n) {
  const int first = get_global_id(0) * per_item;
  for (int i = first; i < min(first + per_item, n); ++i) c[i] = a[i] + b[i];
}
"""
n = 2_000_000
a, b = np.random.default_rng(0).random((2, n), dtype=np.float32)
tune_params = {"block_size_x": [1, 16, 128, 1024], "per_item": [1, 16, 256]}

results, env = tune_kernel(
    "vector_add",
    source,
    n,
    [np.zeros_like(a), a, b, np.int32(n)],
    tune_params,
    grid_div_x=["block_size_x", "per_item"],
    answer=[a + b, None, None, None],
)
