#include "backends/cuda/tuning/memory.h"

#include <fmt/format.h>

namespace tunefarm::cuda {
namespace {

size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

Memory::Memory(const Tools& tools, size_t bytes, size_t margin, data::DeviceTools* data_tools)
    : tools_(tools), data_tools_(data_tools), margin_(margin) {
  // Without a margin the memory is allocated plainly, so that a sanitizer knows its exact bounds.
  if (margin == 0 || tools.gpu().fact(DeviceFact::kHasVirtualMemory) == 0) {
    check(driver().MemAlloc(&start_, bytes), fmt::format("allocating {} bytes", bytes));
    return;
  }
  try {
    map_between_fences(bytes);
  } catch (const VariantFailure&) {
    release();
    throw;
  }
}

// Reserves addresses for the buffer and both fences, and maps memory only into the middle.
void Memory::map_between_fences(size_t bytes) {
  constexpr size_t kFenceBytes = size_t{1} << 30;
  constexpr size_t kAlignment = 4096;
  const std::string action = fmt::format("allocating {} bytes", bytes);
  const MemoryKind kind{.location = {.device = tools_.gpu().handle()}};
  size_t page = 0;
  check(driver().MemGetAllocationGranularity(&page, &kind, 0), action);
  const size_t whole_pages = rounded_up(bytes, page);

  reserved_bytes_ = whole_pages + 2 * kFenceBytes;
  check(driver().MemAddressReserve(&reserved_, reserved_bytes_, page, 0, 0), action);

  unsigned long long handle = 0;
  check(driver().MemCreate(&handle, whole_pages, &kind, 0), action);
  const Result mapping = driver().MemMap(reserved_ + kFenceBytes, whole_pages, 0, handle, 0);
  driver().MemRelease(handle);  // the mapping keeps the memory alive
  check(mapping, action);
  mapped_ = reserved_ + kFenceBytes;
  mapped_bytes_ = whole_pages;
  const MemoryAccess access{kind.location};
  check(driver().MemSetAccess(mapped_, mapped_bytes_, &access, 1), action);

  // Most stray accesses are past the end, so the buffer's end is placed against its fence.
  start_ = mapped_ + whole_pages - rounded_up(bytes, kAlignment);
}

// Frees the memory. It first waits for the stream, since unmapping does not wait for work that uses the
// memory.
void Memory::release() {
  driver().StreamSynchronize(tools_.stream());
  if (mapped_ != 0) driver().MemUnmap(mapped_, mapped_bytes_);
  if (reserved_ != 0) {
    driver().MemAddressFree(reserved_, reserved_bytes_);
  } else if (start_ != 0) {
    driver().MemFree(start_);
  }
}

void Memory::write(size_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  check(driver().MemcpyHtoDAsync(start_ + offset, bytes.data(), bytes.size(), tools_.stream()),
        "writing a buffer");
  tools_.wait("writing a buffer");
}

void Memory::read(size_t offset, std::span<char> bytes) {
  check(driver().MemcpyDtoHAsync(bytes.data(), start_ + offset, bytes.size(), tools_.stream()),
        "reading a buffer");
  tools_.wait("reading a buffer");
}

}  // namespace tunefarm::cuda
