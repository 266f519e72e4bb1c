struct Signals {
  int gate_is_open;
  int gate_timed_out;
};

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

extern "C" __global__ void tunefarm_gate(volatile Signals* signals, unsigned long long patience_ns) {
  const unsigned long long start = nanoseconds();
  while (signals->gate_is_open == 0) {
    if (nanoseconds() - start < patience_ns) continue;
    signals->gate_timed_out = 1;
    return;
  }
}

// These are CUDA's meanings of the words in which the sources of backends/data are written, which follow.
typedef unsigned U32;
typedef unsigned long long U64;
typedef long long I64;
#define TOOL __device__ __forceinline__
#define KERNEL extern "C" __global__
#define GLOBAL
#define LOCAL __shared__
#define IN_LOCAL
#define BARRIER __syncthreads()
#define ITEM ((U64)threadIdx.x)
#define GROUP ((U64)blockIdx.x)
#define GROUP_SIZE ((U64)blockDim.x)
#define GROUPS ((U64)gridDim.x)
#define LEADING_ZEROS(bits) __clzll((long long)(bits))
#define HIGH_PRODUCT(one, other) __umul64hi(one, other)
#define NARROW_HIGH_PRODUCT(one, other) __umulhi(one, other)
#define BITS_OF_NEAREST_FLOAT(number) __float_as_uint(__int2float_rn(number))
