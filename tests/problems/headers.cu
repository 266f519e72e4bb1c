// A copy that includes libcu++ beside the host's headers, whose names its older releases use too.
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cooperative_groups.h>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

static_assert(std::is_same<std::int32_t, int>::value && std::numeric_limits<int>::max() == INT_MAX);

__global__ void copy(const float* x, float* out) {
  const std::array<float, 1> held{x[blockIdx.x * BLOCK + threadIdx.x]};
  out[blockIdx.x * BLOCK + threadIdx.x] = std::fmin(held[0], FLT_MAX);
}
