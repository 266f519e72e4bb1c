// The steps from a copy to a fast transposition, after Ruetsch and Micikevicius, "Optimizing Matrix Transpose in
// CUDA". A group of 32 x 8 moves a tile of 32 x 32. Only NAIVE to DIAGONAL transpose.
#define COPY 1
#define STAGED_COPY 2
#define NAIVE 3
#define COALESCED 4
#define CONFLICT_FREE 5
#define DIAGONAL 6
#define WITHIN_TILES 7
#define TILES_ONLY 8

__kernel void move(int n, int pitch, __global const float* in, __global float* out) {
  const int x = get_local_id(0), y = get_local_id(1);
#if KIND == DIAGONAL
  const int left = (get_group_id(0) + get_group_id(1)) % get_num_groups(0) * 32, top = get_group_id(0) * 32;
#else
  const int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
#endif
  const int from = (top + y) * n + left + x;
  const int same = (top + y) * pitch + left + x, across = (left + y) * pitch + top + x;

#if KIND == COPY
  for (int i = 0; i < 32; i += 8) out[same + i * pitch] = in[from + i * n];
#elif KIND == NAIVE
  for (int i = 0; i < 32; i += 8) out[(left + x) * pitch + top + y + i] = in[from + i * n];
#else
  __local float tile[32][KIND >= CONFLICT_FREE ? 33 : 32];
  for (int i = 0; i < 32; i += 8) tile[y + i][x] = in[from + i * n];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int to = KIND == STAGED_COPY || KIND == WITHIN_TILES ? same : across;
  for (int i = 0; i < 32; i += 8) {
    out[to + i * pitch] = KIND == STAGED_COPY || KIND == TILES_ONLY ? tile[y + i][x] : tile[x][y + i];
  }
#endif
}

__kernel void reference(int n, int pitch, __global const float* in, __global float* out) {
  out[get_global_id(0) * pitch + get_global_id(1)] = in[get_global_id(1) * n + get_global_id(0)];
}
