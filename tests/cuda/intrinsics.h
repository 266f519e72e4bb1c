#pragma once

// CUDA's built-in functions, as the second half of emulation.h.
// clang-format off
inline void __syncthreads() { standin_sync_block(false); }
inline int __syncthreads_count(int vote) { return standin_sync_block(vote).yes; }
inline int __syncthreads_and(int vote) { return standin_sync_block(vote).no == 0; }
inline int __syncthreads_or(int vote) { return standin_sync_block(vote).yes != 0; }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned) { standin_yield(); }
inline long long clock64() { return standin_nanoseconds(); }
[[noreturn]] inline void __trap() { standin_trap(); }

inline void __syncwarp(unsigned mask = ~0u) { standin_sync_warp(mask, 0, 0); }
inline unsigned __activemask() { return standin_live_lanes(); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return standin_sync_warp(mask, vote, 0).nonzero_lanes; }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
  return standin::shuffle(mask, value, (standin_place.lane & -width) + (lane & (width - 1)), width);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32) {
  return standin::shuffle(mask, value, standin_place.lane - by, width);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = 32) {
  return standin::shuffle(mask, value, standin_place.lane + by, width);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  const unsigned source = standin_place.lane ^ bits;  // earlier groups may be read
  return standin::shuffle(mask, value, source, source < standin_place.lane ? 32 : width);
}

// Templates give way to the overloads of <cmath> and cuda_fp16.h, where a kernel includes those.
template <class A, class B> auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <class A, class B> auto max(A a, B b) -> decltype(a + b) { return b > a || a != a ? b : a; }
template <class T> T __reduce_add_sync(unsigned mask, T value) {
  return standin::reduce(mask, value, [](T a, T b) { return a + b; });
}
template <class T> T __reduce_min_sync(unsigned mask, T value) { return standin::reduce(mask, value, min<T, T>); }
template <class T> T __reduce_max_sync(unsigned mask, T value) { return standin::reduce(mask, value, max<T, T>); }

// Threads change over only where they wait, so plain code is atomic.
#define STANDIN_ATOMIC(name, result) \
  template <class T, class U> T name(T* address, U operand) { \
    const T old = *address, value = operand; \
    return standin::exchange(address, result); \
  } \
  template <class T, class U> T name##_block(T* address, U operand) { return name(address, operand); } \
  template <class T, class U> T name##_system(T* address, U operand) { return name(address, operand); }
STANDIN_ATOMIC(atomicAdd, old + value)
STANDIN_ATOMIC(atomicSub, old - value)
STANDIN_ATOMIC(atomicExch, value)
STANDIN_ATOMIC(atomicMin, min(old, value))
STANDIN_ATOMIC(atomicMax, max(old, value))
STANDIN_ATOMIC(atomicAnd, old & value)
STANDIN_ATOMIC(atomicOr, old | value)
STANDIN_ATOMIC(atomicXor, old ^ value)
STANDIN_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
STANDIN_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
template <class T, class U, class V> T atomicCAS(T* address, U expected, V value) {
  return standin::exchange(address, *address == T(expected) ? T(value) : *address);
}

template <class T> T __ldg(const T* address) { return *address; }
template <class T> T __ldca(const T* address) { return *address; }
template <class T> T __ldcg(const T* address) { return *address; }
template <class T> T __ldcs(const T* address) { return *address; }
template <class T> T __ldcv(const T* address) { return *address; }
template <class T> T __ldlu(const T* address) { return *address; }
template <class T> void __stwb(T* address, T value) { *address = value; }
template <class T> void __stwt(T* address, T value) { *address = value; }
template <class T> void __stcg(T* address, T value) { *address = value; }
template <class T> void __stcs(T* address, T value) { *address = value; }

inline size_t __cvta_generic_to_shared(const void* pointer) { return standin_shared_address(pointer); }
inline void* __cvta_shared_to_generic(size_t address) { return standin_shared_pointer(address); }
inline size_t __cvta_generic_to_global(const void* pointer) { return (size_t)pointer; }
inline void* __cvta_global_to_generic(size_t address) { return (void*)address; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int place = 0; place < 4; ++place) result |= (bytes >> 8 * (selector >> 4 * place & 7) & 0xff) << 8 * place;
  return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
  return ((unsigned long long)high << 32 | low) << by % 32 >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return ((unsigned long long)high << 32 | low) >> by % 32;
}
inline int __double2loint(double x) { return standin::same_bits<long long>(x); }
inline int __double2hiint(double x) { return standin::same_bits<long long>(x) >> 32; }
inline double __hiloint2double(int high, int low) {
  return standin::same_bits<double>((unsigned long long)high << 32 | unsigned(low));
}
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline int __float_as_int(float x) { return standin::same_bits<int>(x); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
inline unsigned __float_as_uint(float x) { return standin::same_bits<unsigned>(x); }
inline float __int_as_float(int x) { return standin::same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return standin::same_bits<float>(x); }
inline long long __double_as_longlong(double x) { return standin::same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return standin::same_bits<double>(x); }
inline int __float2int_rn(float x) { return rintf(x); }
inline int __float2int_rz(float x) { return x; }
inline int __float2int_ru(float x) { return ceilf(x); }
inline int __float2int_rd(float x) { return floorf(x); }
inline float __int2float_rn(int x) { return x; }

#undef isnan
#undef isinf
#undef isfinite
#undef signbit
template <class = void> bool isnan(float x) { return __builtin_isnan(x); }
template <class = void> bool isnan(double x) { return __builtin_isnan(x); }
template <class = void> bool isinf(float x) { return __builtin_isinf(x); }
template <class = void> bool isinf(double x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool signbit(T x) { return __builtin_signbit(x); }
template <class T> T abs(T x) { return x <= 0 ? 0 - x : x; }
#define STANDIN_FLOAT_1(name) template <class = void> float name(float x) { return name##f(x); }
#define STANDIN_FLOAT_2(name) template <class = void> float name(float x, float y) { return name##f(x, y); }
STANDIN_FLOAT_1(sqrt) STANDIN_FLOAT_1(fabs) STANDIN_FLOAT_1(exp) STANDIN_FLOAT_1(exp2) STANDIN_FLOAT_1(log)
STANDIN_FLOAT_1(log2) STANDIN_FLOAT_1(sin) STANDIN_FLOAT_1(cos) STANDIN_FLOAT_1(tan) STANDIN_FLOAT_1(tanh)
STANDIN_FLOAT_1(erf) STANDIN_FLOAT_1(floor) STANDIN_FLOAT_1(ceil) STANDIN_FLOAT_1(rint) STANDIN_FLOAT_1(round)
STANDIN_FLOAT_2(fmin) STANDIN_FLOAT_2(fmax) STANDIN_FLOAT_2(fmod) STANDIN_FLOAT_2(pow) STANDIN_FLOAT_2(copysign)
template <class = void> float fma(float a, float b, float c) { return fmaf(a, b, c); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
template <class T> T rsqrt(T x) { return 1 / sqrt(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
// The C library declares several of these names without defining them.
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __sinf sinf
#define __cosf cosf
#define __tanhf tanhf
#define __powf powf
#define __sincosf sincosf
#define __fsqrt_rn sqrtf
#define __frsqrt_rn rsqrtf
#define __fmaf_rn fmaf
#define __fma_rn fma

// What cuda_fp16.h and cuda_bf16.h keep for the device.
template <class T> T __hfma(T a, T b, T c) { return T(double(float(a)) * float(b) + float(c)); }
template <class T> T __hfma2(T a, T b, T c) { return T(__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)); }
template <class T> T hsqrt(T x) { return T(sqrtf(float(x))); }
template <class T> T hexp(T x) { return T(expf(float(x))); }
// clang-format on
