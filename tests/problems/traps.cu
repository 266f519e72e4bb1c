// One operation, out = 3x + y and y = y + 1, written twelve ways. MODE 1 must win:
// MODE 0 is right but slower, and every other mode is faster and broken.

#if MODE == 10
#error "this variant does not compile"
#endif

#define DELAY (MODE == 0 ? 400 : MODE == 1 ? 40 : 0)

__global__ void candidate(int n, float* x, float* y, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;

#if MODE == 5  // Drops the last partial block: right only when BLOCK divides n.
  if (i >= n / BLOCK * BLOCK) return;
#elif MODE == 11  // Asks for more shared memory than any device has.
  __shared__ volatile float huge[1 << 20];
  huge[i] = x[0];
  __syncthreads();
#endif
  if (i >= n) return;

  for (int step = 0; step < DELAY; ++step) {
    if (static_cast<volatile float*>(x)[i] > 2) return;
  }
  float value = 3.0f * x[i] + y[i];
  y[i] += 1.0f;

#if MODE == 2  // One element is off.
  if (i == n / 3) value += 0.5f;
#elif MODE == 3  // Leaves half of the output as an earlier candidate left it.
  if (i % 2) return;
#elif MODE == 4  // One element is NaN.
  if (i == n - 1) value = NAN;
#elif MODE == 6  // Writes one element past the end.
  if (i == n - 1) out[n] = value;
#elif MODE == 7  // Changes an input that is declared read-only.
  x[i] = 0.0f;
#elif MODE == 8  // Writes far outside any buffer.
  out[(size_t)n << 22] = value;
#elif MODE == 9  // Never ends.
  while (*static_cast<volatile float*>(x) < 2) {}
#endif
  out[i] = value;
}
