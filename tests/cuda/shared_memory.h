#pragma once

#include <cstdint>

#include "tests/cuda/blocks.h"

// The shared memory of the running cluster. A kernel finds it at fixed addresses of the host, so the running
// block's is copied there, and the others' is kept aside. PTX names it by 32 bits: a block's rank in the top
// eight, and an offset below.
namespace standin {

constexpr int kSharedPoison = 0xff;  // not a number in every floating type
constexpr unsigned kRankShift = 24;

inline unsigned rank_of(uint32_t address) { return address >> kRankShift; }
inline uint32_t offset_of(uint32_t address) { return address % (1U << kRankShift); }
inline uint32_t in_block(unsigned rank, uint32_t address) { return rank << kRankShift | offset_of(address); }

// Between fences that fault. It does not count against the caller's RLIMIT_DATA.
char* fenced_memory(size_t bytes);

// Once for each launch.
void lay_out_shared(const Grid& grid);
// Once for each cluster.
void poison_shared();
void bring_in_shared(unsigned rank);

// All offsets are below this.
uint32_t end_of_shared();
// Null unless all the bytes are within a block's memory. It is good until another block runs.
char* find_shared(uint32_t address, size_t bytes);

}  // namespace standin
