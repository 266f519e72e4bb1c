// C = A B in float32, all three in rows. A block computes BM x BN of C from steps of BK in shared memory, and each
// of its threads TM x TN of that.

constexpr int kAcross = BN / TN;
constexpr int kThreads = BM / TM * kAcross;

// A is transposed, so that a thread reads both operands as vectors. The padding spreads its stores over the banks.
struct Stage {
  float a[BK][BM + 4];
  float b[BK][BN];
};

// Four neighbours in a row, with zeros beyond the matrix.
__device__ __forceinline__ float4 load_four(const float* __restrict__ matrix, int rows, int columns, int row,
                                            int column) {
  float4 four = make_float4(0, 0, 0, 0);
  if (row >= rows || column >= columns) return four;
  const float* first = matrix + static_cast<size_t>(row) * columns + column;
#if ALIGNED
  four = *reinterpret_cast<const float4*>(first);
#else
  four.x = first[0];
  if (column + 1 < columns) four.y = first[1];
  if (column + 2 < columns) four.z = first[2];
  if (column + 3 < columns) four.w = first[3];
#endif
  return four;
}

// A thread's share of a tile, in registers on its way to shared memory.
template <int kRows, int kColumns>
struct Share {
  static constexpr int kFours = kRows * kColumns / 4;
  static constexpr int kOwn = (kFours + kThreads - 1) / kThreads;

  template <class Action>
  __device__ __forceinline__ void for_each(Action action) {
#pragma unroll
    for (int own = 0; own < kOwn; ++own) {
      const int index = own * kThreads + threadIdx.x;
      if (kFours % kThreads == 0 || index < kFours) {
        action(held[own], index / (kColumns / 4), index % (kColumns / 4) * 4);
      }
    }
  }

  float4 held[kOwn];
};

// A thread's fours lie evenly over the block's side, so that neighbouring threads read neighbouring words.
template <int kOwn, int kSide>
__device__ __forceinline__ int place_of(int thread, int own) {
  return own / 4 * (kSide / (kOwn / 4)) + thread * 4 + own % 4;
}

template <int kOwn, int kSide>
__device__ __forceinline__ void read_own(const float* line, int thread, float (&numbers)[kOwn]) {
#pragma unroll
  for (int own = 0; own < kOwn; own += 4) {
    const float4 four = *reinterpret_cast<const float4*>(line + place_of<kOwn, kSide>(thread, own));
    numbers[own] = four.x;
    numbers[own + 1] = four.y;
    numbers[own + 2] = four.z;
    numbers[own + 3] = four.w;
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, MIN_BLOCKS)
    gemm(int m, int n, int k, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
  extern __shared__ float4 shared[];
  Stage* stages = reinterpret_cast<Stage*>(shared);

  // Blocks go down BAND rows of tiles before they go across, so that those in flight share their operands in L2.
  const int block = blockIdx.x;
  const int in_band = BAND * ((n + BN - 1) / BN);
  const int band_rows = min(BAND, (m + BM - 1) / BM - block / in_band * BAND);
  const int top = (block / in_band * BAND + block % in_band % band_rows) * BM;
  const int left = block % in_band / band_rows * BN;

  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int down = warp / (kAcross / WARP_N) * (32 / WARP_N) + lane / WARP_N;
  const int across = warp % (kAcross / WARP_N) * WARP_N + lane % WARP_N;

  Share<BM, BK> of_a;
  Share<BK, BN> of_b;
  const auto fetch = [&](int step) {
    of_a.for_each([&](float4& four, int row, int column) { four = load_four(a, m, k, top + row, step + column); });
    of_b.for_each([&](float4& four, int row, int column) { four = load_four(b, k, n, step + row, left + column); });
  };
  const auto publish = [&](Stage& stage) {
    of_a.for_each([&](float4& four, int row, int column) {
      stage.a[column][row] = four.x;
      stage.a[column + 1][row] = four.y;
      stage.a[column + 2][row] = four.z;
      stage.a[column + 3][row] = four.w;
    });
    of_b.for_each([&](float4& four, int row, int column) { *reinterpret_cast<float4*>(&stage.b[row][column]) = four; });
    __syncthreads();
  };

  float sums[TM][TN] = {};
  fetch(0);
  publish(stages[0]);
  for (int step = 0, current = 0; step < k; step += BK) {
    const bool has_next = step + BK < k;
    if (has_next) fetch(step + BK);
#pragma unroll
    for (int l = 0; l < BK; ++l) {
      float column[TM];
      float row[TN];
      read_own<TM, BM>(stages[current].a[l], down, column);
      read_own<TN, BN>(stages[current].b[l], across, row);
#pragma unroll
      for (int i = 0; i < TM; ++i) {
#pragma unroll
        for (int j = 0; j < TN; ++j) sums[i][j] += column[i] * row[j];
      }
    }
    if (!has_next) break;
    // With two stages, the next one was last read before the previous barrier.
    if (STAGES == 1) __syncthreads();
    current = (current + 1) % STAGES;
    publish(stages[current]);
  }

#pragma unroll
  for (int i = 0; i < TM; ++i) {
    const int row = top + place_of<TM, BM>(down, i);
#pragma unroll
    for (int j = 0; j < TN; j += 4) {
      const int column = left + place_of<TN, BN>(across, j);
      if (row >= m || column >= n) continue;
      float* first = c + static_cast<size_t>(row) * n + column;
#if ALIGNED
      *reinterpret_cast<float4*>(first) = make_float4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
#else
#pragma unroll
      for (int own = 0; own < 4; ++own) {
        if (column + own < n) first[own] = sums[i][j + own];
      }
#endif
    }
  }
}
