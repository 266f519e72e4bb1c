// The instructions of Hopper, where hopper_gemm.cu does not reach. A kernel's `mistake` is 0 where it is to be right.
#include "layouts.cuh"

using Descriptor = unsigned long long;

__device__ unsigned swizzle(unsigned address, unsigned span) { return address ^ (address >> 7) % (span / 16) << 4; }

// CuTe's canonical layouts, in bytes. It returns the descriptor.
template <class Element>
__device__ Descriptor place_factor(char* tile, int lines, int span, bool is_across, float (*value)(int, int)) {
  constexpr int kSize = sizeof(Element), kChunk = 16 / kSize;
  const int leading = is_across && span > 16 ? 2048 : 512, stride = 1024;
  const Layout along{{8, lines / 8, kChunk, 2}, {span, stride, kSize, span > 16 ? 16 : leading}};
  const Layout of_line{{span / kSize, 8}, {kSize, span > 16 ? leading : stride}}, of_step{{8, 2}, {span, span > 16 ? stride : leading}};
  for (int index = threadIdx.x; index < lines * 2 * kChunk; index += blockDim.x) {
    const int line = index % lines, step = index / lines;
    const int offset = is_across ? of_line(line) + of_step(step) : along(index);
    *reinterpret_cast<Element*>(tile + swizzle(offset, span)) = Element(value(line, step));
  }
  const unsigned long long mode = span == 128 ? 1 : span == 64 ? 2 : span == 32 ? 3 : 0;
  return shared(tile) >> 4 & 0x3fff | leading >> 4 << 16 | (stride + 0ull) >> 4 << 32 | mode << 62;
}

#define SUMS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7]), \
             "+f"(d[8]), "+f"(d[9]), "+f"(d[10]), "+f"(d[11])
#define WGMMA(kind, rest) "wgmma.mma_async.sync.aligned.m64n24" kind " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11}, " rest ";"

template <class A, class B, class Multiply>
__device__ void check_wgmma(int mistake, int span, bool is_across, Multiply multiply) {
  __shared__ alignas(1024) char tiles[2][8192];
  const Layout of_sums{{4, 8, 4, 2, 2, 3}, {128, 1, 16, 64, 8, 512}};
  const auto a = place_factor<A>(tiles[0], 64, span, is_across, left), b = place_factor<B>(tiles[1], 24, span, is_across, right);
  float d[12];
  fill<float>(d, of_sums, 64, start);
  if (mistake != 1) asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (mistake != 2) asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  multiply(d, a, b);
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  if (mistake == 3) tiles[1][0] = 1;
  if (mistake != 4) asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  for (int own = 0; own < 12; ++own) {
    const int place = of_sums(128 * own + threadIdx.x);
    assert(d[own] == product(place % 64, place / 64, 32 / sizeof(A)));
  }
  __syncthreads();
}

#define DESCRIBED(kind, rest) \
  [](float* d, Descriptor a, Descriptor b) { asm volatile(WGMMA(kind, "%12, %13, 1, " rest) : SUMS : "l"(a), "l"(b)); }

CHECK products(int mistake) {
  for (int span = 16; span <= 128; span *= 2) {
    check_wgmma<half, half>(mistake, span, false, DESCRIBED("k16.f32.f16.f16", "-1, -1, 0, 0"));
    check_wgmma<nv_bfloat16, nv_bfloat16>(mistake, span, true, DESCRIBED("k16.f32.bf16.bf16", "1, 1, 1, 1"));
    check_wgmma<float, float>(mistake, span, false, DESCRIBED("k8.f32.tf32.tf32", "1, 1"));
    check_wgmma<__nv_fp8_e5m2, __nv_fp8_e4m3>(mistake, span, false, DESCRIBED("k32.f32.e5m2.e4m3", "1, 1"));
  }
  unsigned a[4];
  fill<half>(a, {{4, 8, 4, 2, 2, 2}, {128, 1, 16, 64, 8, 512}}, 64, left);
  check_wgmma<half, half>(mistake, 128, false, [&](float* d, Descriptor, Descriptor b) {
    asm volatile(WGMMA("k16.f32.f16.f16", "{%12,%13,%14,%15}, %16, 1, 1, 1, 0") : SUMS : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  });
}

__device__ void wait(unsigned barrier) {
  for (unsigned is_complete = 0; !is_complete;) {
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                 : "=r"(is_complete) : "r"(barrier) : "memory");
  }
}

// The tensor is [3][10][22] in rows of 24, its boxes are [2][8][16], and its values are their places. One box that
// overhangs it is loaded, raised by 1, and added to the tensor.
CHECK boxes(int mistake, float* tensor, const __grid_constant__ TensorMap map) {
  __shared__ alignas(1024) char tile[1024 + 64];
  __shared__ unsigned long long barrier;
  const auto place = [](int index) { return (2 + index / 128) * 240 + (4 + index / 16 % 8) * 24 + 12 + index % 16; };
  const auto is_inside = [](int index) { return index / 16 < 6 && index % 16 < 10; };
  const auto is_padding = [](int index) { return index / 16 < 6 && index % 16 / 2 == 5; };  // up to a multiple of 16 bytes
  if (threadIdx.x == 0) {
    asm volatile("prefetch.tensormap [%0]; mbarrier.init.shared.b64 [%1], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%1], %2;"
                 :: "l"(&map), "r"(shared(&barrier)), "r"(mistake == 1 ? 2048 : 1024) : "memory");
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5}], [%2];"
                 :: "r"(shared(tile) + (mistake == 2) * 64), "l"(&map), "r"(shared(&barrier)), "r"(12 + (mistake == 3)), "r"(4), "r"(2) : "memory");
  }
  __syncthreads();
  if (mistake != 4) wait(shared(&barrier));
  const unsigned own = swizzle(shared(tile) + 4 * threadIdx.x, 64);
  float value;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(own) : "memory");
  assert(value == (is_inside(threadIdx.x) ? place(threadIdx.x) : 0));
  asm volatile("st.shared.f32 [%0], %1;" :: "r"(own), "f"(value + 1) : "memory");
  if (mistake != 5) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%2, %3, %4}], [%1]; cp.async.bulk.commit_group;"
                 :: "l"(&map), "r"(shared(tile)), "r"(12), "r"(4), "r"(2) : "memory");
    if (mistake == 6) tile[0] = 1;
    if (mistake == 7) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    else if (mistake != 8) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
  }
  __syncthreads();
  const int at = place(threadIdx.x);
  if (mistake != 8) assert(tensor[at] == (is_inside(threadIdx.x) ? 2 * at + 1 : is_padding(threadIdx.x) ? at + 1 : at));
}

// Each of two blocks reads the other's shared memory.
extern "C" __global__ __cluster_dims__(2) void clusters(int mistake) {
  __shared__ int own[32];
  own[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  int other;
  asm volatile("{.reg .b32 rank, there; mov.u32 rank, %%cluster_ctarank; xor.b32 rank, rank, 1;"
               " mapa.shared::cluster.u32 there, %1, rank; ld.shared::cluster.s32 %0, [there];}"
               : "=r"(other) : "r"(shared(own + threadIdx.x)) : "memory");
  assert(other == 100 * (blockIdx.x ^ 1) + threadIdx.x && own[threadIdx.x] == 100 * blockIdx.x + threadIdx.x);
  if (mistake != 1) asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// It is launched with 168 registers for each thread.
extern "C" __global__ __launch_bounds__(384, 1) void registers(int mistake) {
  if (threadIdx.x >= 256) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  else if (mistake == 1) asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
  else asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
}
