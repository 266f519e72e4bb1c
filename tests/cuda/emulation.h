#pragma once

// CUDA C++ for the host's compiler, which reads it ahead of each recorded source. Every cubin pays for what
// it includes, so it keeps to C's headers.
#define __assert_fail standin_fail_assertion
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>
#include <stdlib.h>
#undef _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <string.h>
#include <vector_functions.h>

#include "kernel_calls.h"

#undef __shared__
#undef __forceinline__
#undef __launch_bounds__
#undef __cluster_dims__
#undef __grid_constant__
#undef __maxnreg__
// Nothing else in a kernel's library is thread-local, so the driver finds shared memory as that segment.
#define __shared__ thread_local
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __grid_constant__
#define __maxnreg__(...)
#define __builtin_assume(...)
#define STANDIN_EXPORT [[gnu::visibility("default")]]

static const uint3& threadIdx = standin_place.thread;
static const uint3& blockIdx = standin_place.block;
static const uint3& blockDim = standin_place.block_size;
static const uint3& gridDim = standin_place.grid_size;
constexpr int warpSize = 32;

namespace standin {

struct DynamicShared {
  template <class Array>
  operator Array&() const {
    return *static_cast<Array*>(standin_dynamic_shared());
  }
};

template <class... Parameters>
void call(void (*kernel)(Parameters...), void** values) {
  size_t place = 0;
  // Braces fix the order of evaluation.
  struct InOrder {
    InOrder(void (*function)(Parameters...), Parameters&... arguments) { function(arguments...); }
  } in_order{kernel, *static_cast<Parameters*>(values[place++])...};
}

template <auto Kernel>
void enter(void** values) {
  call(Kernel, values);
}

template <class To, class From>
To same_bits(const From& from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
  return to;
}

// An operand of an asm statement, as inline_asm.cpp passes it. An integer keeps its sign, for "n".
template <class T>
[[gnu::always_inline]] inline unsigned long long asm_input(T value) {
  if constexpr (__builtin_classify_type(T{}) == __builtin_classify_type(0.0)) {
    return same_bits<unsigned long long>(value);
  } else {
    return (unsigned long long)value;
  }
}

// A source outside the lane's group of `width` gives the lane its own value.
template <class T>
T shuffle(unsigned mask, T value, unsigned source, unsigned width) {
  const unsigned lane = standin_place.lane;
  if (source / width != lane / width) source = lane;
  return same_bits<T>(standin_sync_warp(mask, same_bits<unsigned long long>(value), source).value);
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const unsigned lanes = standin_sync_warp(mask, 0, 0).lanes;
  T total = shuffle(mask, value, __builtin_ctz(lanes), 32);
  for (unsigned rest = lanes & (lanes - 1); rest; rest &= rest - 1) {
    total = combine(total, shuffle(mask, value, __builtin_ctz(rest), 32));
  }
  return total;
}

template <class T, class U>
T exchange(T* address, U value) {
  const T old = *address;
  *address = value;
  return old;
}

}  // namespace standin

#include "intrinsics.h"
