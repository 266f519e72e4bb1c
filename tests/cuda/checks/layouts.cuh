// What the checks share. They take the fragments' layouts from CuTe's traits, in its notation of shapes and strides,
// so that they repeat none of the stand-in's formulas.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#define CHECK extern "C" __global__ void

struct alignas(64) TensorMap { char opaque[128]; };

// The first mode runs fastest, and the thread's modes come before the value's.
struct Layout {
  int shape[6], stride[6];

  __device__ int operator()(int index) const {
    int place = 0;
    for (int mode = 0; mode < 6 && shape[mode] > 0; index /= shape[mode++]) place += index % shape[mode] * stride[mode];
    return place;
  }
};

// Small whole numbers, which every type holds exactly.
__device__ float left(int row, int step) { return (row * 5 + step * 3 + row * step / 3) % 7 - 3; }
__device__ float right(int column, int step) { return (column * 7 + step * 2 + column * step / 5) % 9 - 4; }
__device__ float start(int row, int column) { return row * 100 + column; }

__device__ float product(int row, int column, int depth) {
  float sum = start(row, column);
  for (int step = 0; step < depth; ++step) sum += left(row, step) * right(column, step);
  return sum;
}

// Fills a thread's registers from a factor with that many lines.
template <class Element, class Register, int kCount>
__device__ void fill(Register (&registers)[kCount], const Layout& layout, int lines, float (*value)(int, int)) {
  Element* const elements = reinterpret_cast<Element*>(registers);
  for (int own = 0; own < sizeof registers / sizeof(Element); ++own) {
    const int place = layout(own * blockDim.x + threadIdx.x);
    elements[own] = Element(value(place % lines, place / lines));
  }
}

__device__ unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }
