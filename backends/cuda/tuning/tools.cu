struct Signals {
  int gate_is_open;
  int gate_timed_out;
  int differs;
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

__device__ unsigned long long bits_at(const char* start, unsigned long long index, int bytes) {
  if (bytes == 1) return reinterpret_cast<const unsigned char*>(start)[index];
  if (bytes == 2) return reinterpret_cast<const unsigned short*>(start)[index];
  if (bytes == 4) return reinterpret_cast<const unsigned*>(start)[index];
  return reinterpret_cast<const unsigned long long*>(start)[index];
}

// False for the highest exponent, which mostly is that of infinities and NaNs.
__device__ bool decode(unsigned long long bits, int bytes, int fraction_bits, double& number) {
  const int highest = (1 << (8 * bytes - 1 - fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & highest;
  const unsigned long long one = 1ull << fraction_bits;
  const unsigned long long digits = (bits & (one - 1)) | (exponent > 0 ? one : 0);
  number = ldexp(static_cast<double>(digits), (exponent > 0 ? exponent : 1) - highest / 2 - fraction_bits);
  if ((bits >> (8 * bytes - 1)) != 0) number = -number;
  return exponent != highest;
}

// Integers have no fraction bits. What rounding could put on either side of the tolerance is left to the host.
extern "C" __global__ void tunefarm_compare(volatile Signals* signals, const char* found, const char* expected,
                                            unsigned long long count, int bytes, int fraction_bits, double atol,
                                            double rtol) {
  const unsigned long long step = 1ull * gridDim.x * blockDim.x;
  bool differs = false;
  for (unsigned long long i = 1ull * blockIdx.x * blockDim.x + threadIdx.x; i < count && !differs; i += step) {
    const unsigned long long got_bits = bits_at(found, i, bytes);
    const unsigned long long want_bits = bits_at(expected, i, bytes);
    if (got_bits == want_bits) continue;
    double got = 0;
    double want = 0;
    differs = fraction_bits == 0 || !decode(got_bits, bytes, fraction_bits, got) ||
              !decode(want_bits, bytes, fraction_bits, want) ||
              !(fabs(got - want) < (atol + rtol * fabs(want)) * (1 - 1e-9) || got == want);
  }
  if (differs) signals->differs = 1;
}
