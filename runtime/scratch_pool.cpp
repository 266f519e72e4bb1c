#include "runtime/scratch_pool.h"

#include <fmt/format.h>

namespace tunefarm::runtime {
namespace {

constexpr size_t kMaxKeptBlocks = 32;

// Returns whether the block's last use has completed, or is ahead in this same in-order queue.
bool is_free_for(const ScratchPool::Block& block, const Queue& queue) {
  if (queue.is_in_order && block.last_queue == queue.handle) return true;
  cl_int state = CL_QUEUED;
  opencl::api().clGetEventInfo(block.last_use.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                               nullptr);
  return state == CL_COMPLETE;
}

}  // namespace

ScratchPool::Block ScratchPool::take(size_t bytes, const Queue& queue) {
  Block block;
  {
    // Best fit: take the smallest free block that is large enough. If none is, take the largest, which a new
    // block then replaces.
    const auto misfit = [&](const Block& each) {
      return std::pair(each.bytes < bytes, std::max(each.bytes, bytes) - std::min(each.bytes, bytes));
    };
    const std::lock_guard lock(mutex_);
    auto best = blocks_.end();
    for (auto each = blocks_.begin(); each != blocks_.end(); ++each) {
      if ((best == blocks_.end() || misfit(*each) < misfit(*best)) && is_free_for(*each, queue)) best = each;
    }
    if (best != blocks_.end()) {
      block = std::move(*best);
      blocks_.erase(best);
    }
  }
  if (block.bytes >= bytes) return block;

  block = Block{.bytes = bytes};
  cl_int code = CL_SUCCESS;
  block.memory.reset(opencl::api().clCreateBuffer(queue.context, CL_MEM_READ_WRITE, bytes, nullptr, &code));
  opencl::check(code, fmt::format("allocating {} bytes of scratch memory", bytes));
  return block;
}

void ScratchPool::give_back(Block block, const Queue& queue, cl_event last_use) {
  opencl::api().clRetainEvent(last_use);
  block.last_use.reset(last_use);
  block.last_queue = queue.handle;
  const std::lock_guard lock(mutex_);
  if (blocks_.size() == kMaxKeptBlocks) blocks_.erase(blocks_.begin());
  blocks_.push_back(std::move(block));
}

}  // namespace tunefarm::runtime
