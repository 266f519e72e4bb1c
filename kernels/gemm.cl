// C (m x n) = A (m x k) * B (k x n), float32, row-major, at any size. See gemm.toml for the parameters.

#define NS (NV * VW)  // columns of a register tile
#define ML (MB * MS)  // rows of a block
#define NL (NB * NS)  // columns of a block

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define PRAGMA_(text) _Pragma(#text)
#define PRAGMA(text) PRAGMA_(text)
#define EACH(i, count) PRAGMA(unroll) for (int i = 0; i < (count); ++i)

#if VW == 1
typedef float vec;
#define LOAD(v, p) (p)[v]
#define STORE(value, v, p) (p)[v] = (value)
#else
typedef JOIN(float, VW) vec;
#define LOAD(v, p) JOIN(vload, VW)(v, p)
#define STORE(value, v, p) JOIN(vstore, VW)(value, v, p)
#endif

// Writes a register tile to C at (row, column), or adds it, leaving out what lies beyond the matrix.
#define WRITE_TILE(tile, row, column, add)                                       \
  if ((row) + MS <= m && (column) + NS <= n) {                                   \
    EACH(i, MS) {                                                                \
      __global float* to = c + (size_t)((row) + i) * n + (column);               \
      EACH(v, NV) STORE((add) ? tile[i][v] + LOAD(v, to) : tile[i][v], v, to);   \
    }                                                                            \
  } else {                                                                       \
    float edge[MS][NS];                                                          \
    EACH(i, MS) EACH(v, NV) STORE(tile[i][v], v, edge[i]);                       \
    for (int i = 0; i < min(MS, m - (row)); ++i) {                               \
      __global float* to = c + (size_t)((row) + i) * n + (column);               \
      for (int j = 0; j < min(NS, n - (column)); ++j) {                          \
        to[j] = (add) ? to[j] + edge[i][j] : edge[i][j];                         \
      }                                                                          \
    }                                                                            \
  }

#if PACKED

// Copies B into panels of NS columns and, with STAGE_A, A into panels of MS rows, so that a register tile
// reads each as one stream. The first work-items take PACK_ROWS rows of B each; the others, a panel of A.
__kernel void pack(int m, int n, int k, __global const float* restrict a, __global const float* restrict b,
                   __global float* restrict packed_a, __global vec* restrict packed_b) {
  const int item = get_global_id(0);
  const int slabs = (k + PACK_ROWS - 1) / PACK_ROWS;
  if (item < slabs) {
    const int end = min(k, (item + 1) * PACK_ROWS);
    for (int column = 0; column < n; column += NS) {
      for (int l = item * PACK_ROWS; l < end; ++l) {
        __global const float* from = b + (size_t)l * n + column;
        __global vec* to = packed_b + ((size_t)(column / NS) * k + l) * NV;
        if (column + NS <= n) {
          EACH(v, NV) to[v] = LOAD(v, from);
        } else {
          float edge[NS];
          for (int j = 0; j < NS; ++j) edge[j] = column + j < n ? from[j] : 0.0f;
          EACH(v, NV) to[v] = LOAD(v, edge);
        }
      }
    }
    return;
  }
#if STAGE_A
  const int row = (item - slabs) * MS;
  __global float* to = packed_a + (size_t)row * k;
  for (int l = 0; l < k; ++l) {
    EACH(i, MS) to[(size_t)l * MS + i] = a[(size_t)min(row + i, m - 1) * k + l];
  }
#endif
}

// One work-item computes a whole block, KL steps of k at a time, so that its slice of A stays in the cache.
__kernel void gemm_packed(int m, int n, int k, __global const float* restrict a,
                          __global const float* restrict packed_a, __global const vec* restrict packed_b,
                          __global float* restrict c) {
  const int first_column = get_global_id(0) * NL;
  const int first_row = get_global_id(1) * ML;
  for (int start = 0; start == 0 || start < k; start += KL) {
    const int steps = min(KL, k - start);
    for (int column = first_column; column < min(n, first_column + NL); column += NS) {
      __global const vec* right = packed_b + ((size_t)(column / NS) * k + start) * NV;
      for (int row = first_row; row < min(m, first_row + ML); row += MS) {
#if STAGE_A
        __global const float* left = packed_a + (size_t)row * k + (size_t)start * MS;
#define LEFT(i, l) left[(l) * MS + (i)]
#else
        __global const float* left[MS];
        EACH(i, MS) left[i] = a + (size_t)min(row + i, m - 1) * k + start;
#define LEFT(i, l) left[i][l]
#endif
        vec tile[MS][NV];
        EACH(i, MS) EACH(v, NV) tile[i][v] = 0.0f;
        PRAGMA(unroll UNROLL)
        for (long l = 0; l < steps; ++l) {
          EACH(i, MS) {
            const vec factor = LEFT(i, l);
            EACH(v, NV) tile[i][v] += factor * right[l * NV + v];
          }
        }
        WRITE_TILE(tile, row, column, start > 0)
      }
    }
  }
}

#else

// A work-group of NB x MB items computes a block, staging KL steps of A or B in local memory if asked to.
__kernel __attribute__((reqd_work_group_size(NB, MB, 1)))
void gemm_tiled(int m, int n, int k, __global const float* restrict a, __global const float* restrict b,
                __global float* restrict c) {
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  const int first_column = get_group_id(0) * NL;
  const int first_row = get_group_id(1) * ML;
  const int column = first_column + x * NS;
  const int row = first_row + y * MS;
#if STAGE_A
  __local float staged_a[KL][ML + 1];  // the extra column keeps its stores free of bank conflicts
#endif
#if STAGE_B
  __local float staged_b[KL][NL];
#endif

  vec tile[MS][NV];
  EACH(i, MS) EACH(v, NV) tile[i][v] = 0.0f;
  for (int start = 0; start < k; start += KL) {
    const int steps = min(KL, k - start);
#if STAGE_A
    for (int at = y * NB + x; at < ML * KL; at += MB * NB) {
      staged_a[at % KL][at / KL] = a[(size_t)min(first_row + at / KL, m - 1) * k + min(start + at % KL, k - 1)];
    }
#endif
#if STAGE_B
    for (int at = y * NB + x; at < KL * NL; at += MB * NB) {
      staged_b[at / NL][at % NL] = b[(size_t)min(start + at / NL, k - 1) * n + min(first_column + at % NL, n - 1)];
    }
#endif
#if STAGE_A || STAGE_B
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    PRAGMA(unroll UNROLL)
    for (int l = 0; l < steps; ++l) {
      vec right[NV];
#if STAGE_B
      EACH(v, NV) right[v] = LOAD(v, &staged_b[l][x * NS]);
#else
      __global const float* from = b + (size_t)(start + l) * n;
      if (column + NS <= n) {
        EACH(v, NV) right[v] = LOAD(v, from + column);
      } else {
        float edge[NS];
        for (int j = 0; j < NS; ++j) edge[j] = from[min(column + j, n - 1)];
        EACH(v, NV) right[v] = LOAD(v, edge);
      }
#endif
      EACH(i, MS) {
#if STAGE_A
        const vec factor = staged_a[l][y * MS + i];
#else
        const vec factor = a[(size_t)min(row + i, m - 1) * k + start + l];
#endif
        EACH(v, NV) tile[i][v] += factor * right[v];
      }
    }
#if STAGE_A || STAGE_B
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }
  WRITE_TILE(tile, row, column, false)
}

#endif
