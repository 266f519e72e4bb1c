#include "image.h"

__kernel void reference(int width, int height, __global const float* image, __global const float* filter,
                        __global float* out) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  float sum = 0;
  for (int v = 0; v < TAPS; ++v) {
    for (int u = 0; u < TAPS; ++u) sum += filter[v * TAPS + u] * PIXEL(x + u, y + v);
  }
  out[(size_t)y * width + x] = sum;
}
