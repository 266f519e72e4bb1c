#include "tests/cuda/barriers.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace standin {
namespace {

bool release_if_full(Barrier& barrier, unsigned live) {
  if (barrier.arrived == 0 || barrier.arrived < (barrier.expected > 0 ? barrier.expected : live))
    return false;
  for (Thread* thread : barrier.waiting) wake(*thread);
  barrier.waiting.clear();
  barrier.arrived = 0;
  ++barrier.completions;
  return true;
}

void release_block_if_full(Block& block, unsigned id) {
  if (release_if_full(block.barriers[id], block.live) && id == 0)
    block.last_vote = std::exchange(block.vote, {});
}

void release_lanes_if_full(Block& block, unsigned first_thread, unsigned mask) {
  Warp& warp = block.warps[first_thread / kLanes];
  const unsigned lanes = mask & warp.live;
  if ((warp.waiting & lanes) != lanes) return;
  Thread* const threads = &block.threads[first_thread];
  unsigned nonzero = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    if (!(lanes >> lane & 1)) continue;
    if (threads[lane].mask != mask) return;
    if (threads[lane].offered) nonzero |= 1U << lane;
  }
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    if (!(lanes >> lane & 1)) continue;
    const unsigned source = threads[lane].source_lane;
    threads[lane].received = {lanes >> source & 1 ? threads[source].offered : ~0ULL, nonzero, lanes};
    wake(threads[lane]);
  }
  warp.waiting &= ~lanes;
}

Barrier& barrier_for(unsigned id, unsigned threads) {
  constexpr CUresult kFault = CUDA_ERROR_ILLEGAL_INSTRUCTION;
  demand(id < kBarriersPerBlock, kFault, "there is no barrier ", id);
  demand(threads % kLanes == 0, kFault, threads, " threads are not whole warps");
  Block& block = *running.thread->block;
  block.barriers_in_use = std::max(block.barriers_in_use, id + 1);
  Barrier& barrier = block.barriers[id];
  const bool counts_differ =
      barrier.arrived > 0 && threads > 0 && barrier.expected > 0 && barrier.expected != threads;
  demand(!counts_differ, kFault, "barrier ", id, " is in use for ", barrier.expected, " threads, not ",
         threads);
  barrier.expected = threads;
  return barrier;
}

bool has_arrived_in_cluster(const Thread& thread) {
  return thread.cluster_arrivals > running.barrier.completions;
}

}  // namespace

void arrive_at_barrier(unsigned id, unsigned threads) {
  ++barrier_for(id, threads).arrived;
  release_block_if_full(*running.thread->block, id);
}

void sync_at_barrier(unsigned id, unsigned threads) {
  Barrier& barrier = barrier_for(id, threads);
  ++barrier.arrived;
  barrier.waiting.push_back(running.thread);
  release_block_if_full(*running.thread->block, id);
  suspend();
}

void arrive_in_cluster() {
  demand(!has_arrived_in_cluster(*running.thread), CUDA_ERROR_ILLEGAL_INSTRUCTION, "it has arrived already");
  ++running.thread->cluster_arrivals;
  ++running.barrier.arrived;
  release_if_full(running.barrier, running.live);
}

void wait_for_cluster() {
  demand(running.thread->cluster_arrivals > 0, CUDA_ERROR_ILLEGAL_INSTRUCTION, "it has not arrived");
  if (has_arrived_in_cluster(*running.thread)) {
    running.barrier.waiting.push_back(running.thread);
  } else {
    wake(*running.thread);
  }
  suspend();
}

void leave_barriers() {
  const Thread& thread = *running.thread;
  Block& block = *thread.block;
  for (unsigned id = 0; id < block.barriers_in_use; ++id) release_block_if_full(block, id);
  if (has_arrived_in_cluster(thread)) --running.barrier.arrived;
  if (running.barrier.arrived > 0) release_if_full(running.barrier, running.live);

  Warp& warp = block.warps[thread.number / kLanes];
  const unsigned first = thread.number - thread.number % kLanes;
  warp.live &= ~(1U << thread.number % kLanes);
  for (unsigned rest = warp.waiting; rest; rest &= (rest - 1) & warp.waiting) {
    release_lanes_if_full(block, first,
                          block.threads[first + static_cast<unsigned>(std::countr_zero(rest))].mask);
  }
}

}  // namespace standin

standin::BlockVote standin_sync_block(bool vote) {
  standin::Thread& thread = *standin::running.thread;
  thread.doing = "__syncthreads";
  ++(vote ? thread.block->vote.yes : thread.block->vote.no);
  standin::sync_at_barrier(0, 0);
  return thread.block->last_vote;
}

standin::WarpExchange standin_sync_warp(unsigned mask, unsigned long long value, unsigned source_lane) {
  const unsigned lane = standin_place.lane;
  if (!(mask >> lane & 1)) standin::raise_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION);
  standin::Thread& thread = *standin::running.thread;
  thread.doing = "a warp function";
  thread.mask = mask;
  thread.offered = value;
  thread.source_lane = source_lane;
  thread.block->warps[thread.number / standin::kLanes].waiting |= 1U << lane;
  standin::release_lanes_if_full(*thread.block, thread.number - lane, mask);
  standin::suspend();
  return thread.received;
}

unsigned standin_live_lanes() {
  const standin::Thread& thread = *standin::running.thread;
  return thread.block->warps[thread.number / standin::kLanes].live;
}
