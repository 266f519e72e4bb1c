// In double precision, whose rounding is of no account here.
__global__ void reference(int n, const float* x, float* total) {
  __shared__ double sums[256];
  double mine = 0;
  for (size_t i = threadIdx.x; i < n; i += 256) mine += x[i];
  sums[threadIdx.x] = mine;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int other = 1; other < 256; ++other) mine += sums[other];
  total[0] = static_cast<float>(mine);
}
