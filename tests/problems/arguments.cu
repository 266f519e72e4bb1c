// Takes every kind of argument that any CUDA device has. Each shows in the result, and the reference takes them
// plainly.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

struct Bias {
  int8_t small;
  double large;
};

struct alignas(16) Job {
  const __nv_fp8_e4m3* narrow;
  uint16_t count;
  Bias bias;
};

namespace tables {
__constant__ float steps[8];
__constant__ Bias bias;
}  // namespace tables

template <class Out, int kWords>
__global__ void __launch_bounds__(BOUND) mix(Job job, half scale, const __nv_bfloat16* coarse, Out* out,
                                            __nv_fp8_e5m2* rounded, float* totals) {
  extern __shared__ float room[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int last = kWords - 1;
  if (i < job.count) room[last - threadIdx.x] = static_cast<float>(job.narrow[i]) * __half2float(scale);
  __syncthreads();
  if (i >= job.count) return;
  out[i] = room[last - threadIdx.x] + __bfloat162float(coarse[i]) + tables::steps[i % 8] + job.bias.small +
           static_cast<float>(tables::bias.large) + totals[i];
  totals[i] = 0;
  rounded[i] = __nv_fp8_e5m2(static_cast<float>(job.narrow[i]));
}

extern "C" __global__ void reference(const __nv_fp8_e4m3* narrow, const __nv_bfloat16* coarse, const float* steps,
                                     float* out, __nv_fp8_e5m2* rounded) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = static_cast<float>(narrow[i]) * 1.5f + __bfloat162float(coarse[i]) + steps[i % 8] - 3 + 0.25f + 7;
  rounded[i] = __nv_fp8_e5m2(static_cast<float>(narrow[i]));
}
