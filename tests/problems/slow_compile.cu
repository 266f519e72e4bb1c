// Each variant unrolls thousands of dependent steps, so that it takes seconds to compile and little to run.
__device__ unsigned mixed(unsigned value, unsigned step) {
  value ^= value >> (step % 13 + 3);
  return value * (2654435761u + 2 * step) + step;
}

extern "C" __global__ void mix(int n, const unsigned* in, unsigned* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned value = in[i];
#pragma unroll
  for (unsigned step = 0; step < UNROLLED; ++step) value = mixed(value, step);
#pragma unroll 1
  for (unsigned step = UNROLLED; step < STEPS; ++step) value = mixed(value, step);
  out[i] = value;
}

extern "C" __global__ void reference(int n, const unsigned* in, unsigned* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned value = in[i];
#pragma unroll 1
  for (unsigned step = 0; step < STEPS; ++step) value = mixed(value, step);
  out[i] = value;
}
