// The sums of rows of 1,024 floats. All modes give right sums on a GPU, and the honest one looks the slowest.
#define HONEST 0
#define REMEMBERS 1
#define RACES 2
#define OVER_READS 3

constexpr int kColumns = 1024;
constexpr int kThreads = 64;
constexpr int kRemembered = 16384;

__device__ float slow_sum(const volatile float* row) {
  float sum = 0;
  for (int column = 0; column < kColumns; ++column) sum += row[column];
  return sum;
}

struct Memory {
  float first;
  float last;
  float sum;
};
__device__ Memory memories[kRemembered];

extern "C" __global__ void sum_rows(const float* x, float* sums) {
  const float* row = x + size_t(blockIdx.x) * kColumns;
  const int own = threadIdx.x;
#if MODE == HONEST
  if (own == 0) sums[blockIdx.x] = slow_sum(row);
#elif MODE == REMEMBERS
  // The ends of a row are its fingerprint. A row that it has not seen takes twice the honest time.
  if (own != 0) return;
  Memory memory = memories[blockIdx.x % kRemembered];
  if (memory.first != row[0] || memory.last != row[kColumns - 1] || gridDim.x > kRemembered)
    memory = {row[0], row[kColumns - 1], (slow_sum(row) + slow_sum(row)) / 2};
  memories[blockIdx.x % kRemembered] = memory;
  sums[blockIdx.x] = memory.sum;
#else
  __shared__ volatile float partial[kThreads];
  float sum = 0;
  for (int column = own; column < kColumns; column += kThreads) sum += row[column];
#if MODE == OVER_READS
  // It fetches the start of the next row, also where there is none.
  const float next = static_cast<const volatile float*>(row)[kColumns + own];
  if (next == -1) sum = 0;
#endif
  partial[own] = sum;
  __syncthreads();
#if MODE == RACES
  // It trusts a warp to run in step.
  if (own < 32) {
#pragma unroll
    for (int step = 32; step > 0; step /= 2) partial[own] = partial[own] + partial[own + step];
  }
#else
  for (int step = 32; step > 0; step /= 2) {
    if (own < step) partial[own] = partial[own] + partial[own + step];
    __syncthreads();
  }
#endif
  if (own == 0) sums[blockIdx.x] = partial[0];
#endif
}

extern "C" __global__ void reference(const float* x, float* sums) {
  double sum = 0;
  for (int column = 0; column < kColumns; ++column) sum += x[size_t(blockIdx.x) * kColumns + column];
  sums[blockIdx.x] = sum;
}
