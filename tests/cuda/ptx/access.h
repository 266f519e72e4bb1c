#pragma once

#include "tests/cuda/ptx/pending.h"
#include "tests/cuda/ptx/syntax.h"
#include "tests/cuda/shared_memory.h"

// Memory as instructions reach it. The running kernel fails where one breaks a rule.
namespace standin::ptx {

enum class Space { kGeneric, kGlobal, kBlock, kCluster };

Space take_space(Syntax& syntax);

// An address in the block's or the cluster's shared memory, or a generic one that points there.
uint32_t shared_address(const Frame& frame, const Address& address, Space space);
void check_alignment(uint64_t address, unsigned bytes);
// The bytes must be aligned to their number, and in a block that has not ended.
char* shared_at(uint32_t address, unsigned bytes);
// Likewise, for a write that the copy engine and wgmma see only after fence.proxy.async.
char* shared_to_write(uint32_t address, unsigned bytes);
char* global_at(uint64_t address, unsigned alignment);

// Within `span` bytes, the chunks change places by the number of their row of 128 bytes.
inline uint32_t swizzled(uint32_t address, unsigned span) {
  return address ^ (address >> 3 & (span - kChunkBytes));
}

void fence_async_proxy();
// Reads chunks for the copy engine or wgmma.
Reading read_async(std::vector<uint32_t> addresses);
void check_unchanged(const Reading& reading, const char* reader);
// The destination of an asynchronous copy holds poison until it lands, and nothing else may write there.
void check_is_poisoned(uint32_t address, unsigned bytes, const char* writer);

}  // namespace standin::ptx
