// The sum of n floats: each block sums a share, and a second launch sums the blocks' sums.
#if WITH_CUB
#include <cub/block/block_reduce.cuh>
#endif

// The first thread gets it.
__device__ float block_sum(float mine) {
#if WITH_CUB
  using Reduce = cub::BlockReduce<float, BLOCK_THREADS>;
  __shared__ Reduce::TempStorage room;
  return Reduce(room).Sum(mine);
#else
  __shared__ float of_warps[BLOCK_THREADS / 32];
  for (int step = 16; step > 0; step /= 2) mine += __shfl_down_sync(~0u, mine, step);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = mine;
  __syncthreads();
  float sum = 0;
  for (const float of_warp : of_warps) sum += of_warp;
  return sum;
#endif
}

template <int kLanes>
__global__ void sum(int n, const float* __restrict__ x, float* __restrict__ out) {
  const size_t threads = gridDim.x * BLOCK_THREADS;
  float lanes[kLanes] = {};
  for (size_t first = blockIdx.x * BLOCK_THREADS + threadIdx.x; first < n; first += kLanes * threads) {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (first + lane * threads < n) lanes[lane] += x[first + lane * threads];
    }
  }
  float mine = 0;
  for (const float lane : lanes) mine += lane;
  const float total = block_sum(mine);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}
