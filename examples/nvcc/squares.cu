// A host program with its own kernel: out = x * x. With REFERENCE, the host computes it instead.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

#ifndef REFERENCE
__global__ void __launch_bounds__(BLOCK) square(size_t n, const float* x, float* out) {
#pragma unroll
  for (int j = 0; j < PER_THREAD; ++j) {
    const size_t i = (size_t{blockIdx.x} * PER_THREAD + j) * BLOCK + threadIdx.x;
    if (i < n) out[i] = x[i] * x[i];
  }
}

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

static void compute(const std::vector<float>& x, std::vector<float>& out) {
  const size_t n = x.size(), bytes = n * sizeof(float);
  float *device_x, *device_out;
  check(cudaMalloc(&device_x, bytes));
  check(cudaMalloc(&device_out, bytes));
  check(cudaMemcpy(device_x, x.data(), bytes, cudaMemcpyHostToDevice));
  check(cudaMemcpy(device_out, out.data(), bytes, cudaMemcpyHostToDevice));  // the poison
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, square));

  std::printf("{\"metrics\": {\"registers\": %d}, \"time_ms\": [", attributes.numRegs);
  for (int sample = -2; sample < 9; ++sample) {
    check(cudaEventRecord(start));
    square<<<(n + BLOCK * PER_THREAD - 1) / (BLOCK * PER_THREAD), BLOCK>>>(n, device_x, device_out);
    check(cudaGetLastError());
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    float milliseconds;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    if (sample >= 0) std::printf("%s%.9g", sample > 0 ? ", " : "", milliseconds);
  }
  std::printf("]}\n");
  check(cudaMemcpy(out.data(), device_out, bytes, cudaMemcpyDeviceToHost));
}
#else
static void compute(const std::vector<float>& x, std::vector<float>& out) {
  for (size_t i = 0; i < x.size(); ++i) out[i] = x[i] * x[i];
}
#endif

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::vector<float> x(std::atoll(argv[1])), out(x.size());
  const auto bytes = static_cast<std::streamsize>(x.size() * sizeof(float));
  if (!std::ifstream("x.bin").read(reinterpret_cast<char*>(x.data()), bytes)) return 1;
  if (!std::ifstream("out.bin").read(reinterpret_cast<char*>(out.data()), bytes)) return 1;
  compute(x, out);
  return std::ofstream("out.bin").write(reinterpret_cast<char*>(out.data()), bytes).flush() ? 0 : 1;
}
