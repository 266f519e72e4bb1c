// The instructions of sm_80 and sm_89, and the doubles of sm_90. A kernel's `mistake` is 0 where it is to be right.
#include "layouts.cuh"

template <class A, class B, class Sum, class Register, int kM, int kK, class Multiply>
__device__ void check_mma(const Layout& of_a, const Layout& of_b, Multiply multiply) {
  const Layout of_sums = kM == 8 ? Layout{{4, 8, 2}, {16, 1, 8}} : Layout{{4, 8, 2, 2}, {32, 1, 16, 8}};
  Register a[kM * kK * sizeof(A) / sizeof(Register) / 32], b[8 * kK * sizeof(B) / sizeof(Register) / 32];
  Sum d[kM / 4];
  fill<A>(a, of_a, kM, left);
  fill<B>(b, of_b, 8, right);
  fill<Sum>(d, of_sums, kM, start);
  multiply(d, a, b);
  for (int own = 0; own < kM / 4; ++own) {
    const int place = of_sums(32 * own + threadIdx.x);
    assert(d[own] == product(place % kM, place / kM, kK));
  }
}

#define MMA(shape, types)                                                                                   \
  [](float* d, unsigned* a, unsigned* b) {                                                                  \
    asm("mma.sync.aligned." #shape ".row.col.f32." types ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                    \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));                                \
  }

CHECK floats() {
  const Layout a16{{4, 8, 2, 2, 2}, {32, 1, 16, 8, 128}}, b16{{4, 8, 2, 2}, {16, 1, 8, 64}};
  check_mma<half, half, float, unsigned, 16, 16>(a16, b16, MMA(m16n8k16, "f16.f16"));
  check_mma<nv_bfloat16, nv_bfloat16, float, unsigned, 16, 16>(a16, b16, MMA(m16n8k16, "bf16.bf16"));
  check_mma<float, float, float, unsigned, 16, 8>({{4, 8, 2, 2}, {16, 1, 8, 64}}, {{4, 8, 2}, {8, 1, 32}}, MMA(m16n8k8, "tf32.tf32"));
  const Layout a8{{4, 8, 4, 2, 2}, {64, 1, 16, 8, 256}}, b8{{4, 8, 4, 2}, {32, 1, 8, 128}};
  check_mma<__nv_fp8_e4m3, __nv_fp8_e5m2, float, unsigned, 16, 32>(a8, b8, MMA(m16n8k32, "e4m3.e5m2"));
  check_mma<__nv_fp8_e5m2, __nv_fp8_e4m3, float, unsigned, 16, 32>(a8, b8, MMA(m16n8k32, "e5m2.e4m3"));
}

#define SUMS "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
#define DOUBLES(shape) "mma.sync.aligned." #shape ".row.col.f64.f64.f64.f64 "

CHECK doubles() {
  const Layout a{{4, 8, 2, 4}, {16, 1, 8, 64}}, b{{4, 8, 4}, {8, 1, 32}};
  check_mma<double, double, double, double, 8, 4>(b, b, [](double* d, double* a, double* b) {
    asm(DOUBLES(m8n8k4) "{%0,%1}, {%2}, {%3}, {%0,%1};" : "+d"(d[0]), "+d"(d[1]) : "d"(a[0]), "d"(b[0]));
  });
  check_mma<double, double, double, double, 16, 4>(a, b, [](double* d, double* a, double* b) {
    asm(DOUBLES(m16n8k4) "{%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};" : SUMS : "d"(a[0]), "d"(a[1]), "d"(b[0]));
  });
  check_mma<double, double, double, double, 16, 8>(a, b, [](double* d, double* a, double* b) {
    asm(DOUBLES(m16n8k8) "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : SUMS : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
  });
  check_mma<double, double, double, double, 16, 16>(a, b, [](double* d, double* a, double* b) {
    asm(DOUBLES(m16n8k16) "{%0,%1,%2,%3}, {%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, {%0,%1,%2,%3};"
        : SUMS : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]), "d"(a[7]),
                 "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
  });
}

// The product is 1.5 once the low bits of its factors are dropped. Beyond 2^24, floats are 2 apart.
CHECK rounding() {
  const unsigned own = threadIdx.x % 4 == 0 ? 0x1fff : 0;
  unsigned a[4] = {own ? __float_as_uint(1.5f) | own : 0}, b[2] = {__float_as_uint(1) | own};
  float d[4] = {1 << 24, 0};
  MMA(m16n8k8, "tf32.tf32")(d, a, b);
  assert(d[0] == 1 << 24 && d[1] == 1.5f);
}

// NVIDIA's headers convert in software on the host.
CHECK conversions() {
  for (unsigned high = threadIdx.x; high < 1 << 20; high += blockDim.x) {
    const float x = __uint_as_float(high << 12 | high % 3 / 2), y = -1.25f * x;
    if (isnan(x)) continue;
    unsigned short one;
    unsigned two;
    float back;
    asm("cvt.rn.f16.f32 %0, %2; cvt.f32.f16 %1, %0;" : "=h"(one), "=f"(back) : "f"(x));
    assert(one == __half_as_ushort(half(x)) && back == float(half(x)));
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(one) : "f"(x));
    assert(one == __bfloat16_as_ushort(nv_bfloat16(x)));
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(two) : "f"(x), "f"(y));
    assert(two == (__half_as_ushort(half(x)) | __half_as_ushort(half(y)) << 16));
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %3, %2; cvt.rn.f16x2.e4m3x2 %1, %0;" : "=h"(one), "=r"(two) : "f"(x), "f"(y));
    assert(one == __nv_fp8x2_e4m3(make_float2(x, y)).__x && two >> 16 == __half_as_ushort(half(__nv_fp8_e4m3(y))));
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %3, %2; cvt.rn.f16x2.e5m2x2 %1, %0;" : "=h"(one), "=r"(two) : "f"(x), "f"(y));
    assert(one == __nv_fp8x2_e5m2(make_float2(x, y)).__x && two >> 16 == __half_as_ushort(half(__nv_fp8_e5m2(y))));
  }
  unsigned tie;
  asm("cvt.rna.tf32.f32 %0, 0fbf801000;" : "=r"(tie));
  assert(tie == 0xbf802000);
}

CHECK moves() {
  __shared__ alignas(16) double room[32][2];
  unsigned picked, low, high;
  int extended;
  asm("prmt.b32 %0, %1, %2, 0xb704;" : "=r"(picked) : "r"(0x83020100), "r"(0x07060504));
  assert(picked == 0xff070004 && __byte_perm(0x83020100, 0x07060504, 0x3704) == 0x83070004);
  asm volatile("{.reg .b64 both; st.shared.v2.f64 [%3], {%4, %4}; ld.shared.b64 both, [%3 + %5]; // the second\n"
               " mov.b64 {%0, %1}, both; ld.shared.s8 %2, [%3+15];}"
               : "=r"(low), "=r"(high), "=r"(extended) : "r"(shared(room[threadIdx.x])), "d"(-2.0), "n"(8) : "memory");
  assert(low == 0 && high == 0xc0000000 && extended == -64);
}

// Rows lie `pitch` halves apart. The layouts count halves.
CHECK matrices(int pitch) {
  __shared__ alignas(16) unsigned short tile[32 * 72];
  for (int column = 0; column < 8; ++column) tile[threadIdx.x * pitch + column] = threadIdx.x * 8 + column;
  __syncwarp();
  const unsigned row = shared(tile + threadIdx.x * pitch);
  unsigned plain[4], turned[4], two[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(plain[0]), "=r"(plain[1]), "=r"(plain[2]), "=r"(plain[3]) : "r"(row));
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(turned[0]), "=r"(turned[1]), "=r"(turned[2]), "=r"(turned[3]) : "r"(row));
  for (int own = 0; own < 8; ++own) {
    const Layout of_plain{{32, 2, 4}, {2, 1, 64}}, of_turned{{4, 8, 2, 4}, {16, 1, 8, 64}};
    assert((plain[own / 2] >> own % 2 * 16 & 0xffff) == of_plain(32 * own + threadIdx.x));
    assert((turned[own / 2] >> own % 2 * 16 & 0xffff) == of_turned(32 * own + threadIdx.x));
  }
  asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%2], {%3,%4}; ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
               : "=r"(two[0]), "=r"(two[1]) : "r"(row), "r"(plain[2]), "r"(plain[3]) : "memory");
  assert(two[0] == turned[2] && two[1] == turned[3]);
}

// Each of two warps reads what the other has copied, from two stages. The tensor's values are their places.
CHECK copies(int mistake, const float* tensor) {
  __shared__ alignas(16) float stages[2][64][4];
  const auto copy = [&](int step) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2; cp.async.commit_group;"
                 :: "r"(shared(stages[step % 2][threadIdx.x]) + (mistake == 4) * 65536),
                    "l"(tensor + 256 * step + 4 * threadIdx.x + (mistake == 5)), "r"(12) : "memory");
  };
  copy(0);
  for (int step = 0; step < 4; ++step) {
    copy(step + 1);
    if (mistake == 1) asm volatile("cp.async.wait_group 2;" ::: "memory");
    else asm volatile("cp.async.wait_group 1;" ::: "memory");
    if (mistake != 2) asm volatile("bar.sync 1, 64;" ::: "memory");
    const int other = threadIdx.x / 32 * 32 ^ 32;
    float value;
    asm volatile("{.reg .b32 t; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {t}, [%1]; mov.b32 %0, t;}"
                 : "=f"(value) : "r"(shared(stages[step % 2][other + threadIdx.x % 8])) : "memory");
    assert(value == (threadIdx.x % 4 == 3 ? 0 : 256 * step + 4 * other + threadIdx.x % 32));
    if (mistake != 3) __syncthreads();
  }
  if (mistake != 6) asm volatile("cp.async.wait_all;" ::: "memory");
  stages[0][threadIdx.x][0] = 0;
}

CHECK refusals(int mistake, float* tensor) {
  if (mistake == 1) asm volatile("brev.b32 %0, %0;" : "+r"(mistake));
  if (mistake == 2) asm volatile("add.sat.s32 %0, %0, 1;" : "+r"(mistake));
  if (mistake == 3) asm volatile("bar.sync 2, 96;");
  tensor[0] = mistake;
}
