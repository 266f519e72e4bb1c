#include "tests/cuda/ptx/access.h"

#include <algorithm>

namespace standin::ptx {

Space take_space(Syntax& syntax) {
  const std::string_view name = syntax.take_any({"global", "shared", "shared::cta", "shared::cluster"});
  if (name.empty()) return Space::kGeneric;
  return name == "global" ? Space::kGlobal : name == "shared::cluster" ? Space::kCluster : Space::kBlock;
}

uint32_t shared_address(const Frame& frame, const Address& address, Space space) {
  if (space == Space::kGeneric) return standin_shared_address(std::bit_cast<void*>(frame.read(address)));
  const uint32_t shared = frame.word(address);
  demand(space == Space::kCluster || rank_of(shared) == running.thread->block->rank,
         CUDA_ERROR_ILLEGAL_ADDRESS, "the address ", shared, " is not in the block's own shared memory");
  return shared;
}

void check_alignment(uint64_t address, unsigned bytes) {
  demand((address & (bytes - 1)) == 0, CUDA_ERROR_MISALIGNED_ADDRESS, "an address is not aligned to ", bytes,
         " bytes");
}

char* shared_at(uint32_t address, unsigned bytes) {
  check_alignment(address, bytes);
  char* const found = find_shared(address, bytes);
  demand(found, CUDA_ERROR_ILLEGAL_ADDRESS, "the address ", address, " is outside shared memory");
  demand(running.blocks[rank_of(address)].live > 0, CUDA_ERROR_LAUNCH_FAILED, "the cluster's block ",
         rank_of(address), " has ended");
  return found;
}

char* shared_to_write(uint32_t address, unsigned bytes) {
  char* const found = shared_at(address, bytes);
  if (rank_of(address) == running.thread->block->rank)
    pending_of_block().writes[offset_of(address) / kChunkBytes] = {++pending().time, running.thread->number};
  return found;
}

char* global_at(uint64_t address, unsigned alignment) {
  check_alignment(address, alignment);
  return std::bit_cast<char*>(address);
}

void fence_async_proxy() {
  pending_of_thread().proxy_fence_time = ++pending().time;
  pending_of_block().has_used_async_proxy = true;
}

Reading read_async(std::vector<uint32_t> addresses) {
  const PendingOfBlock& block = pending_of_block();
  const uint64_t own_fence_time = pending_of_thread().proxy_fence_time;
  std::vector<Chunk> chunks(addresses.size());
  for (size_t place = 0; place < chunks.size(); ++place) {
    std::memcpy(&chunks[place], shared_at(addresses[place], kChunkBytes), kChunkBytes);
    // The writer may fence before a barrier, or the reader after it.
    const GenericWrite& write = block.writes[offset_of(addresses[place]) / kChunkBytes];
    demand(block.has_used_async_proxy &&
               write.time <= std::max(own_fence_time, block.threads[write.thread].proxy_fence_time),
           CUDA_ERROR_LAUNCH_FAILED, "it reads shared memory that was written without fence.proxy.async");
  }
  return {std::move(addresses), std::move(chunks)};
}

void check_unchanged(const Reading& reading, const char* reader) {
  for (size_t place = 0; place < reading.chunks.size(); ++place) {
    demand(std::memcmp(&reading.chunks[place], find_shared(reading.addresses[place], kChunkBytes),
                       kChunkBytes) == 0,
           CUDA_ERROR_LAUNCH_FAILED, "shared memory was written while ", reader, " could still read it");
  }
}

void check_is_poisoned(uint32_t address, unsigned bytes, const char* writer) {
  const char* const start = find_shared(address, bytes);
  demand(std::count(start, start + bytes, static_cast<char>(kSharedPoison)) == bytes,
         CUDA_ERROR_LAUNCH_FAILED, "shared memory was written while ", writer, " to it was under way");
}

}  // namespace standin::ptx
