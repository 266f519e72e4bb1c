#include "tests/cuda/shared_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tests/cuda/state.h"

namespace standin {
namespace {

constexpr size_t kDynamicSharedRoom = 256 << 10;
// A card keeps that much for itself. Offsets and the host's addresses also agree in their alignment up to it.
constexpr uint32_t kReservedSharedBytes = 1024;

struct SharedPart {
  std::span<char> on_host;
  uint32_t offset;
};

struct SharedLayout {
  std::array<SharedPart, 2> parts;  // the dynamic one, then the static one
  uint32_t end;
  unsigned blocks, resident;
  std::vector<char> aside;  // `end` bytes for each block

  char* kept(unsigned rank, uint32_t offset) { return &aside[size_t{rank} * end + offset]; }
};
SharedLayout& shared_layout = *new SharedLayout;

// Its address stays the same, because kernels keep references to it; its end is exact to a page.
void fence_dynamic_shared(size_t bytes) {
  static size_t usable = kDynamicSharedRoom;
  if (bytes == usable) return;
  mprotect(standin_dynamic_shared(), kDynamicSharedRoom, PROT_NONE);
  mprotect(standin_dynamic_shared(), bytes, PROT_READ | PROT_WRITE);
  usable = bytes;
}

}  // namespace

char* fenced_memory(size_t bytes) {
  constexpr size_t kFenceBytes = 1 << 20;
  void* range = mmap(nullptr, bytes + 2 * kFenceBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED) std::abort();
  return static_cast<char*>(mmap(static_cast<char*>(range) + kFenceBytes, bytes, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
}

void lay_out_shared(const Grid& grid) {
  fence_dynamic_shared(grid.dynamic_shared_bytes);
  const std::span dynamic(static_cast<char*>(standin_dynamic_shared()), grid.dynamic_shared_bytes);
  const size_t static_offset = round_up(dynamic.size(), kReservedSharedBytes) + 2 * kReservedSharedBytes +
                               address_of(grid.static_shared.data()) % kReservedSharedBytes;
  shared_layout.parts = {
      {{dynamic, kReservedSharedBytes}, {grid.static_shared, static_cast<uint32_t>(static_offset)}}};
  shared_layout.end =
      static_cast<uint32_t>(round_up(static_offset + grid.static_shared.size() + 1, kReservedSharedBytes));
  shared_layout.blocks = static_cast<unsigned>(volume(grid.cluster));
  shared_layout.aside.resize(shared_layout.blocks > 1 ? size_t{shared_layout.blocks} * shared_layout.end : 0);
}

void poison_shared() {
  const auto poison = [](std::span<char> bytes) {
    if (!bytes.empty()) std::memset(bytes.data(), kSharedPoison, bytes.size());
  };
  for (const SharedPart& part : shared_layout.parts) poison(part.on_host);
  poison(shared_layout.aside);
  shared_layout.resident = 0;
}

void bring_in_shared(unsigned rank) {
  if (rank == shared_layout.resident) return;
  for (const auto& [on_host, offset] : shared_layout.parts) {
    std::copy_n(on_host.data(), on_host.size(), shared_layout.kept(shared_layout.resident, offset));
    std::copy_n(shared_layout.kept(rank, offset), on_host.size(), on_host.data());
  }
  shared_layout.resident = rank;
}

uint32_t end_of_shared() { return shared_layout.end; }

char* find_shared(uint32_t address, size_t bytes) {
  const unsigned rank = rank_of(address);
  const uint32_t offset = offset_of(address);
  if (rank >= shared_layout.blocks) return nullptr;
  for (const SharedPart& part : shared_layout.parts) {
    if (offset < part.offset || offset - part.offset + bytes > part.on_host.size()) continue;
    return rank == shared_layout.resident ? &part.on_host[offset - part.offset]
                                          : shared_layout.kept(rank, offset);
  }
  return nullptr;
}

}  // namespace standin

void* standin_dynamic_shared() {
  static char* const memory = standin::fenced_memory(standin::kDynamicSharedRoom);
  return memory;
}

unsigned standin_shared_address(const void* pointer) {
  using namespace standin;
  for (const SharedPart& part : shared_layout.parts) {
    const size_t within = address_of(pointer) - address_of(part.on_host.data());
    if (within > part.on_host.size()) continue;
    return in_block(shared_layout.resident, part.offset + static_cast<uint32_t>(within));
  }
  // Like a card, it faults only when the address is used.
  return in_block(shared_layout.resident, 1U << (kRankShift - 1));
}

void* standin_shared_pointer(unsigned address) { return standin::find_shared(address, 1); }
