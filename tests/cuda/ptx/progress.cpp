#include "tests/cuda/ptx/progress.h"

#include <algorithm>
#include <utility>

#include "tests/cuda/ptx/access.h"
#include "tests/cuda/ptx/mbarriers.h"
#include "tests/cuda/ptx/tma.h"

namespace standin::ptx {
namespace {

constexpr unsigned kMostTimeOuts = 1000;

Pending* pending_of_cluster = nullptr;

[[gnu::noinline]] Pending* new_pending() {
  auto* made = new Pending;
  made->blocks.resize(running.blocks.size());
  for (PendingOfBlock& block : made->blocks) {
    block.threads.resize(volume(running.grid->threads));
    block.writes.resize(end_of_shared() / kChunkBytes);
  }
  return made;
}

}  // namespace

Pending& pending() {
  if (!pending_of_cluster) pending_of_cluster = new_pending();
  return *pending_of_cluster;
}

Frames join(Frame& frame, unsigned threads) {
  const Thread& thread = *running.thread;
  Meeting& meeting =
      threads == kLanes ? pending_of_block().warps[thread.number / kLanes] : pending_of_warpgroup().meeting;
  if (meeting.arrived == 0) meeting.instruction = thread.doing;
  demand(meeting.instruction == thread.doing, CUDA_ERROR_ILLEGAL_INSTRUCTION,
         "the threads that must execute it together are at another instruction, ", meeting.instruction);
  meeting.frames[thread.number & (threads - 1)] = &frame;
  if (++meeting.arrived < threads) return {};
  meeting.arrived = 0;
  return {meeting.frames.data(), threads};
}

void dismiss(unsigned threads) {
  Thread* const first = running.thread - running.thread->number % threads;
  for (unsigned place = threads; place-- > 0;) wake_first(first[place]);
}

bool land_awaited_load() {
  if (!pending_of_cluster) return false;
  std::deque<BoxLoad>& loads = pending().loads;
  const auto load = std::find_if(loads.begin(), loads.end(), [](const BoxLoad& one) {
    return !pending().mbarriers[one.barrier].waiting.empty();
  });
  if (load == loads.end()) return false;
  complete_transaction(load->barrier, land(load->box));
  loads.erase(load);
  return true;
}

bool time_out_waits() {
  if (!pending_of_cluster || pending().time_outs == kMostTimeOuts) return false;
  Threads waiting;
  for (auto& [address, barrier] : pending().mbarriers) {
    for (Thread* thread : std::exchange(barrier.waiting, {})) waiting.push_back(thread);
  }
  for (Thread* thread : waiting) wake(*thread);
  pending().time_outs += !waiting.empty();
  return !waiting.empty();
}

void end_block() {
  if (!pending_of_cluster) return;
  constexpr CUresult kFault = CUDA_ERROR_LAUNCH_FAILED;
  for (const BoxLoad& load : pending().loads) {
    demand(rank_of(load.box.address) != running.thread->block->rank, kFault,
           "the block ends while a TMA load into it is under way");
  }
  for (PendingOfWarpgroup& warpgroup : pending_of_block().warpgroups)
    demand(warpgroup.products.all().empty(), kFault, "the block ends while a wgmma is under way");
  for (PendingOfThread& thread : pending_of_block().threads) {
    for (const SmallCopy& copy : thread.copies.all()) check_is_poisoned(copy.to, copy.bytes, "a cp.async");
    for (const BoxStore& store : thread.stores.all())
      demand(store.has_been_read, kFault, "the block ends before a TMA store has read its shared memory");
    finish_stores(thread.stores.all());
  }
}

void end_cluster() { delete std::exchange(pending_of_cluster, nullptr); }

}  // namespace standin::ptx
