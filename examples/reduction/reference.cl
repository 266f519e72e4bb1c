// Kahan's summation, whose error does not grow with n.
__kernel void reference(int n, __global const float* x, __global float* total) {
  float sum = 0, lost = 0;
  for (int i = 0; i < n; ++i) {
    const float term = x[i] - lost;
    const float next = sum + term;
    lost = (next - sum) - term;
    sum = next;
  }
  total[0] = sum;
}
