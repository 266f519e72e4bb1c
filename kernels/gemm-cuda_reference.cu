extern "C" __global__ void reference(int m, int n, int k, const float* a, const float* b, float* c) {
  const size_t element = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  const size_t row = element / n;
  if (row >= m) return;
  double sum = 0;
  for (size_t l = 0; l < k; ++l) sum += static_cast<double>(a[row * k + l]) * b[l * n + element % n];
  c[element] = static_cast<float>(sum);
}
