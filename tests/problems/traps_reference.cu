__global__ void reference(int n, const float* x, float* y, float* out) {
  const int i = blockIdx.x;
  out[i] = 3.0f * x[i] + y[i];
  y[i] += 1.0f;
}
