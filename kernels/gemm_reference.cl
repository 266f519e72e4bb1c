// The plain product. A work-item walks along rows of B, a few columns wide, which every cache can follow.
__kernel void reference(int m, int n, int k, __global const float* a, __global const float* b, __global float* c) {
  const size_t first = get_global_id(0) * 16;
  const size_t row = get_global_id(1);
  const int width = min(16, n - (int)first);
  float sums[16] = {0};
  for (size_t l = 0; l < k; ++l) {
    for (int j = 0; j < width; ++j) sums[j] += a[row * k + l] * b[l * n + first + j];
  }
  for (int j = 0; j < width; ++j) c[row * n + first + j] = sums[j];
}
