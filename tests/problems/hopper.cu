// A transposition whose tiles come through a tensor map, in clusters. It is wrong in clusters of another size.
#include <cuda.h>

__device__ void load_tile(const CUtensorMap* map, float* tile, int left, int top) {
  __shared__ alignas(8) unsigned long long barrier;
  const unsigned at = __cvta_generic_to_shared(&barrier);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(at) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(at), "r"(4 * SIDE * SIDE) : "memory");
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
        ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(tile))), "l"(map), "r"(left), "r"(top), "r"(at)
        : "memory");
  }
  for (unsigned has_come = 0; has_come == 0;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(has_come) : "r"(at) : "memory");
  }
}

__device__ unsigned cluster_blocks() {
  unsigned blocks;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
  return blocks;
}

__global__ void transpose(const __grid_constant__ CUtensorMap tiles, int rows, int columns, float* out) {
  __shared__ alignas(128) float tile[SIDE * SIDE];
  const int left = blockIdx.x * SIDE;
  const int top = blockIdx.y * SIDE;
  load_tile(&tiles, tile, left, top);
  if (cluster_blocks() != CLUSTER) return;
  for (int i = threadIdx.x; i < SIDE * SIDE; i += blockDim.x) {
    const int row = top + i % SIDE;
    const int column = left + i / SIDE;
    if (row < rows && column < columns) out[column * rows + row] = tile[i % SIDE * SIDE + i / SIDE];
  }
}
