__global__ void reference(int rows, int columns, const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i % columns * rows + i / columns] = in[i];
}
