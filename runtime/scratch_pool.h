#pragma once

#include <mutex>
#include <vector>

#include "runtime/queue.h"

namespace tunefarm::runtime {

// A pool of scratch buffers for one device in one context. It allocates a new buffer rather than make one
// launch wait for another, which could deadlock an application that holds the other back. Threads may share
// it.
class ScratchPool {
 public:
  struct Block {
    opencl::Owned<cl_mem> memory;
    size_t bytes = 0;
    cl_command_queue last_queue = nullptr;
    opencl::Owned<cl_event> last_use;  // null for a new block
  };

  // Returns a block of at least `bytes` bytes for the caller's exclusive use. Its last use will have ended by
  // the time that the queue starts its next command. Throws VariantFailure.
  Block take(size_t bytes, const Queue& queue);
  // Puts a block back into the pool; it is in use until `last_use` completes. A block that is not given back
  // is freed by the driver once its launches have ended.
  void give_back(Block block, const Queue& queue, cl_event last_use);

 private:
  std::mutex mutex_;
  std::vector<Block> blocks_;  // least recently used first
};

}  // namespace tunefarm::runtime
