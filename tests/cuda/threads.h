#pragma once

#include <array>
#include <string>
#include <vector>

#include "tests/cuda/blocks.h"
#include "tests/cuda/folder.h"

// The threads of the running cluster. One runs at a time, until it suspends itself or ends. A launch without
// clusters has clusters of one block.
namespace standin {

constexpr unsigned kLanes = 32;
constexpr unsigned kWarpsPerBlock = 32;
constexpr unsigned kBarriersPerBlock = 16;

struct Block;

struct Thread {
  Block* block;
  unsigned number;  // within its block
  uint3 index;
  void* stack;
  const char* doing;  // its latest instruction or barrier, for reports; null unless it is under way
  unsigned mask, source_lane;
  unsigned long long offered;
  WarpExchange received;
  unsigned cluster_arrivals;
};
using Threads = std::vector<Thread*>;

struct Warp {
  unsigned live, waiting;
};

struct Barrier {
  unsigned arrived = 0;
  unsigned expected = 0;  // 0 for all threads that have not ended
  unsigned completions = 0;
  Threads waiting;
};

struct Block {
  unsigned rank, live;
  uint3 index;
  std::vector<Thread> threads;
  std::array<Warp, kWarpsPerBlock> warps;
  std::array<Barrier, kBarriersPerBlock> barriers;
  unsigned barriers_in_use;  // all from this one on are idle
  BlockVote vote, last_vote;
};

struct Cluster {
  const Grid* grid;
  GridOutcome outcome;
  std::vector<Block> blocks;
  unsigned live;
  Barrier barrier;
  Thread* thread;  // the one that runs
};

inline Cluster& running = *new Cluster;

// Lets a suspended thread go on after all that are ready now.
void wake(Thread& thread);
// Lets it go on before them. A warp that is woken so runs ahead of the others, which shows missing barriers.
void wake_first(Thread& thread);
// Returns when the running thread has been woken.
void suspend();

// Notes the reason as a violation, with the running thread's place, and ends the kernel.
[[noreturn]] void fail_kernel(CUresult fault, const std::string& reason);

template <class... Parts>
void demand(bool rule_holds, CUresult fault, const Parts&... reason) {
  if (!rule_holds) [[unlikely]]
    fail_kernel(fault, text(reason...));
}

}  // namespace standin
