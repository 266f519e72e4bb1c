// A TAPS x TAPS filter over an image. A work-item computes TILE_X x TILE_Y neighbouring pixels.
#include "image.h"

#define SPAN_X (BLOCK_X * TILE_X + TAPS - 1)
#define SPAN_Y (BLOCK_Y * TILE_Y + TAPS - 1)
#define CLAMPED(x, y) PIXEL(min(x, INPUT_WIDTH - 1), min(y, INPUT_HEIGHT - 1))

#define ACCUMULATE(READ)                                                                \
  for (int v = 0; v < TAPS; ++v) {                                                      \
    _Pragma("unroll") for (int u = 0; u < TAPS; ++u) {                                  \
      const float weight = filter[v * TAPS + u];                                        \
      _Pragma("unroll") for (int j = 0; j < TILE_Y; ++j) {                              \
        _Pragma("unroll") for (int i = 0; i < TILE_X; ++i) {                            \
          sums[j][i] += weight * READ(left + i + u, top + j + v);                       \
        }                                                                               \
      }                                                                                 \
    }                                                                                   \
  }

__kernel void convolve(int width, int height, __global const float* restrict image,
                       FILTER_SPACE const float* restrict filter, __global float* restrict out) {
  const int left = get_global_id(0) * TILE_X;
  const int top = get_global_id(1) * TILE_Y;
  float sums[TILE_Y][TILE_X] = {{0}};

#if STAGED
  __local float tile[SPAN_Y][SPAN_X];
  const int tile_x = get_group_id(0) * BLOCK_X * TILE_X;
  const int tile_y = get_group_id(1) * BLOCK_Y * TILE_Y;
  for (int j = get_local_id(1); j < SPAN_Y; j += BLOCK_Y) {
    for (int i = get_local_id(0); i < SPAN_X; i += BLOCK_X) tile[j][i] = CLAMPED(tile_x + i, tile_y + j);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#define FROM_TILE(x, y) tile[(y) - tile_y][(x) - tile_x]
  ACCUMULATE(FROM_TILE)
#else
  if (left + TILE_X <= width && top + TILE_Y <= height) {
    ACCUMULATE(PIXEL)
  } else {
    ACCUMULATE(CLAMPED)
  }
#endif

  for (int j = 0; j < TILE_Y; ++j) {
    for (int i = 0; i < TILE_X; ++i) {
      if (left + i < width && top + j < height) out[(size_t)(top + j) * width + left + i] = sums[j][i];
    }
  }
}
