// A TAPS x TAPS filter over an image with a border. A thread computes TILE_X x TILE_Y pixels, from its block's
// part of the image in shared memory.

__constant__ float weights[TAPS][TAPS];

constexpr int kSpanX = BLOCK_X * TILE_X + TAPS - 1;
constexpr int kSpanY = BLOCK_Y * TILE_Y + TAPS - 1;

extern "C" __global__ void __launch_bounds__(BLOCK_X * BLOCK_Y, MIN_BLOCKS)
    convolve(int width, int height, const float* __restrict__ image, float* __restrict__ out) {
  extern __shared__ float part[];
  const int left = blockIdx.x * BLOCK_X * TILE_X;
  const int top = blockIdx.y * BLOCK_Y * TILE_Y;
  for (int y = threadIdx.y; y < kSpanY; y += BLOCK_Y) {
    const float* row = image + static_cast<size_t>(min(top + y, height + TAPS - 2)) * (width + TAPS - 1);
    for (int x = threadIdx.x; x < kSpanX; x += BLOCK_X) part[y * kSpanX + x] = row[min(left + x, width + TAPS - 2)];
  }
  __syncthreads();

  // A thread's pixels are neighbours down the image, and a block's width apart across it.
#pragma unroll
  for (int i = 0; i < TILE_X; ++i) {
    const int x = i * BLOCK_X + threadIdx.x;
#pragma unroll
    for (int j = 0; j < TILE_Y; ++j) {
      const int y = threadIdx.y * TILE_Y + j;
      float sum = 0;
#pragma unroll
      for (int v = 0; v < TAPS; ++v) {
#pragma unroll
        for (int u = 0; u < TAPS; ++u) sum += weights[v][u] * part[(y + v) * kSpanX + x + u];
      }
      if (left + x < width && top + y < height) out[static_cast<size_t>(top + y) * width + left + x] = sum;
    }
  }
}

extern "C" __global__ void reference(int width, const float* image, const float* filter, float* out) {
  const size_t x = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int v = 0; v < TAPS; ++v) {
    for (int u = 0; u < TAPS; ++u) sum += filter[v * TAPS + u] * image[(y + v) * (width + TAPS - 1) + x + u];
  }
  out[y * width + x] = sum;
}
