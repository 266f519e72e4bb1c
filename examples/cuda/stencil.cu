// One step of heat diffusion. Cells beyond the edge repeat the edge.
#include <cstddef>

namespace heat {

struct Grid {
  int width;
  int height;
  const float* cells;

  __device__ float at(int x, int y) const {
    return cells[static_cast<std::size_t>(min(max(y, 0), height - 1)) * width + min(max(x, 0), width - 1)];
  }
};

// Walking down a column, each cell is read once and serves three rows.
template <int kRows>
__global__ void diffuse(Grid grid, float rate, float* __restrict__ out) {
  const int x = blockIdx.x * BLOCK_X + threadIdx.x;
  const int top = (blockIdx.y * BLOCK_Y + threadIdx.y) * kRows;
  if (x >= grid.width) return;
  float above = grid.at(x, top - 1);
  float centre = grid.at(x, top);
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const int y = top + row;
    const float below = grid.at(x, y + 1);
    const float change = above + below + grid.at(x - 1, y) + grid.at(x + 1, y) - 4 * centre;
    if (y < grid.height) out[static_cast<std::size_t>(y) * grid.width + x] = centre + rate * change;
    above = centre;
    centre = below;
  }
}

__global__ void reference(Grid grid, float rate, float* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const float neighbours = grid.at(x, y - 1) + grid.at(x, y + 1) + grid.at(x - 1, y) + grid.at(x + 1, y);
  out[static_cast<std::size_t>(y) * grid.width + x] = grid.at(x, y) + rate * (neighbours - 4 * grid.at(x, y));
}

}  // namespace heat
