// The sum of n floats: each work-group sums a share, and a second launch sums the groups' sums.

float group_sum(float mine, __local float* sums) {
  const int item = get_local_id(0);
  sums[item] = mine;
  for (int step = BLOCK / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step) sums[item] += sums[item + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return sums[0];
}

__kernel void sum(int n, __global const float* restrict x, __global float* restrict out, __local float* sums) {
  const int items = get_global_size(0);
  const int chunks = n / LANES;
#if CONTIGUOUS  // Each item takes one stretch, as a CPU's prefetcher likes it.
  const int share = (chunks + items - 1) / items;
  const int first = get_global_id(0) * share, end = min(chunks, first + share), stride = 1;
#else  // Neighbours take neighbouring chunks, as a GPU's coalescing likes it.
  const int first = get_global_id(0), end = chunks, stride = items;
#endif
  float lanes[LANES] = {0};
  for (int chunk = first; chunk < end; chunk += stride) {
#pragma unroll
    for (int lane = 0; lane < LANES; ++lane) lanes[lane] += x[(size_t)chunk * LANES + lane];
  }
  float mine = 0;
  for (int lane = 0; lane < LANES; ++lane) mine += lanes[lane];
  for (int i = chunks * LANES + get_global_id(0); i < n; i += items) mine += x[i];

  const float total = group_sum(mine, sums);
  if (get_local_id(0) == 0) out[get_group_id(0)] = total;
}
