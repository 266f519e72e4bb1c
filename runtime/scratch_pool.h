#pragma once

#include <mutex>
#include <vector>

#include "runtime/queue.h"

namespace tunefarm::runtime {

// The scratch buffers of one device in one context. It never makes one launch wait for another, as that could
// deadlock an application that holds the other back; it allocates instead. Threads may share it.
class ScratchPool {
 public:
  struct Block {
    opencl::Owned<cl_mem> memory;
    size_t bytes = 0;
    cl_command_queue last_queue = nullptr;
    opencl::Owned<cl_event> last_use;  // null for a new one
  };

  // The caller's alone, and free by the time that the queue starts its next command. Throws VariantFailure.
  Block take(size_t bytes, const Queue& queue);
  // A block that does not come back is freed by the driver, once its launches have ended.
  void give_back(Block block, const Queue& queue, cl_event last_use);

 private:
  std::mutex mutex_;
  std::vector<Block> blocks_;  // the longest unused first
};

}  // namespace tunefarm::runtime
