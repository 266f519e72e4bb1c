#pragma once

#include "tests/cuda/threads.h"

// The barriers of warps, blocks and clusters, on behalf of the running thread.
namespace standin {

// `threads` is 0 for all of the block that have not ended. Barrier 0 is that of __syncthreads.
void arrive_at_barrier(unsigned id, unsigned threads);
void sync_at_barrier(unsigned id, unsigned threads);

void arrive_in_cluster();
void wait_for_cluster();

// The thread has ended, so no barrier waits for it any longer.
void leave_barriers();

}  // namespace standin
