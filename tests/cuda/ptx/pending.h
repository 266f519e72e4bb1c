#pragma once

#include <deque>
#include <map>
#include <span>
#include <unordered_map>

#include "tests/cuda/ptx/frame.h"
#include "tests/cuda/tensor_maps.h"
#include "tests/cuda/threads.h"

// What the PTX instructions of the running cluster have begun and not finished.
namespace standin::ptx {

constexpr unsigned kWarpgroupThreads = 128;
// Swizzles, matrix rows and the copy engine all work in chunks of this size.
constexpr unsigned kChunkBytes = 16;
using Chunk = std::array<char, kChunkBytes>;

// Asynchronous operations, which are committed in groups and awaited by the number of groups that may remain.
template <class Operation>
class Groups {
 public:
  void add(Operation operation) {
    operations_.push_back(std::move(operation));
    groups_.push_back(committed_);
  }
  void commit() { ++committed_; }
  size_t committed() const { return committed_; }
  size_t uncommitted() const { return operations_.size() - count_before(0); }
  std::span<Operation> all() { return operations_; }
  std::span<Operation> before_last(size_t groups) { return all().first(count_before(groups)); }

  void drop_before_last(size_t groups) {
    const auto count = static_cast<ptrdiff_t>(count_before(groups));
    operations_.erase(operations_.begin(), operations_.begin() + count);
    groups_.erase(groups_.begin(), groups_.begin() + count);
  }

 private:
  size_t count_before(size_t groups) const {
    size_t count = groups_.size();
    while (count > 0 && groups_[count - 1] + groups >= committed_) --count;
    return count;
  }

  std::vector<Operation> operations_;
  std::vector<size_t> groups_;  // of each operation
  size_t committed_ = 0;
};

// The chunks of shared memory that an asynchronous operation reads, which must not change until it is
// awaited.
struct Reading {
  std::vector<uint32_t> addresses;
  std::vector<Chunk> chunks;
};

struct SmallCopy {
  uint32_t to, bytes;
  Chunk content;
};

// A box of a tensor, and where it lies in shared memory.
struct Box {
  TiledMap map;
  std::array<int, kMaxRank> corner;
  uint32_t address;
};

struct BoxLoad {
  Box box;
  uint32_t barrier;
};

struct BoxStore {
  Box box;
  Reading source;
  bool adds;
  bool has_been_read = false;
};

// The accumulators of a warpgroup. While products are under way, the kernel's variables hold poison.
struct Sums {
  std::vector<void*> variables;  // both by rows
  std::vector<float> values;
  unsigned products = 0;
  bool is_fenced = true;  // since the variables last got their values
};

struct Product {
  Sums* sums;
  Reading a, b;
};

// The threads of a warp or a warpgroup, as they gather at an instruction.
struct Meeting {
  const char* instruction = nullptr;
  unsigned arrived = 0;
  std::array<Frame*, kWarpgroupThreads> frames;
};

struct PendingOfThread {
  Groups<SmallCopy> copies;
  Groups<BoxStore> stores;
  uint64_t proxy_fence_time = 0;
};

struct PendingOfWarpgroup {
  Meeting meeting;
  Groups<Product> products;
  std::map<std::pair<void*, unsigned>, Sums> sums;  // by their first variable and their columns
  bool has_fenced = false;
  unsigned registers = 0;  // of each thread; 0 until setmaxnreg changes them
};

// The latest write of a chunk by st, stmatrix or cp.async.
struct GenericWrite {
  uint64_t time = 0;
  unsigned thread = 0;
};

// How many words of each bank the lanes of one pass ask for.
struct BankLoads {
  std::array<uint8_t, 32> words{};
  uint8_t most = 0;
};

struct PendingOfBlock {
  std::vector<PendingOfThread> threads;
  std::array<Meeting, kWarpsPerBlock> warps;
  std::array<PendingOfWarpgroup, kWarpsPerBlock / 4> warpgroups;
  std::vector<GenericWrite> writes;   // by chunks
  bool has_used_async_proxy = false;  // for a fence or a load
  std::unordered_map<uint64_t, BankLoads> copy_passes;
  unsigned spare_registers = 0;  // for each thread of one warpgroup
  Threads short_of_registers;
};

// A phase is complete when neither arrivals nor bytes are missing.
struct Mbarrier {
  int64_t expected = 0, missing = 0, missing_bytes = 0;
  uint64_t phase = 0;
  Threads waiting;
};

struct Pending {
  std::vector<PendingOfBlock> blocks;
  std::deque<BoxLoad> loads;
  std::map<uint32_t, Mbarrier> mbarriers;  // by their addresses
  unsigned time_outs = 0;                  // since an mbarrier last changed
  uint64_t time = 0;
};

// Made on first use, so that kernels without PTX pay nothing.
Pending& pending();
inline PendingOfBlock& pending_of_block() { return pending().blocks[running.thread->block->rank]; }
inline PendingOfThread& pending_of_thread() { return pending_of_block().threads[running.thread->number]; }
inline PendingOfWarpgroup& pending_of_warpgroup() {
  return pending_of_block().warpgroups[running.thread->number / kWarpgroupThreads];
}

using Frames = std::span<Frame* const>;

// The frames of the whole warp or warpgroup if the running thread is the last to come, and otherwise none.
Frames join(Frame& frame, unsigned threads);
void dismiss(unsigned threads);

// For the .sync.aligned instructions: one thread does the work of a warp or a warpgroup, when all are there.
template <class Work>
void together(Frame& frame, unsigned threads, const Work& work) {
  if (const Frames frames = join(frame, threads); !frames.empty()) {
    work(frames);
    dismiss(threads);
  }
  suspend();
}

}  // namespace standin::ptx
