// Allocations on the device, from pools and in page-locked host memory.
#include <sys/mman.h>

#include <cstring>

#include "tests/cuda/state.h"

namespace standin {
namespace {

constexpr size_t kAllocationAlignment = 256;
constexpr size_t kAllocationFenceBytes = 64 << 20;

Device* exposed_to = nullptr;

int rights_now(const Region& region) {
  if (region.kind == RegionKind::kHost) return PROT_READ | PROT_WRITE;
  const auto rights = region.rights.find(exposed_to);
  return rights == region.rights.end() ? PROT_NONE : rights->second;
}

Region& allocation_at(CUdeviceptr start) {
  const auto found = state.regions.find(start);
  require(found != state.regions.end() && !found->second.is_being_freed, CUDA_ERROR_INVALID_VALUE,
          "the address is not the start of a live allocation");
  return found->second;
}

Region& device_allocation_at(CUdeviceptr start) {
  Region& region = allocation_at(start);
  require(region.kind == RegionKind::kPlain || region.kind == RegionKind::kPooled, CUDA_ERROR_INVALID_VALUE,
          "the memory is not from cuMemAlloc or a pool");
  return region;
}

// An allocation's start and size, or for mapped memory its reservation's.
std::pair<CUdeviceptr, size_t> range_of(CUdeviceptr start, const Region& region) {
  if (region.kind != RegionKind::kMapping) return {start, region.bytes};
  return *std::prev(state.reservations.upper_bound(start));
}

}  // namespace

Charge::Charge(Device& on, size_t size) : device(on), bytes(size) {
  if (bytes > device.total_bytes - device.used_bytes) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  device.used_bytes += bytes;
  ++state.charges;
}

Charge::~Charge() {
  device.used_bytes -= bytes;
  --state.charges;
}

void protect(CUdeviceptr start, size_t bytes, int rights) {
  mprotect(bytes_at(start - start % kPageBytes), start % kPageBytes + bytes, rights);
}

void expose_memory_to(Device* device) {
  if (device == exposed_to) return;
  exposed_to = device;
  for (const auto& [start, region] : state.regions) protect(start, region.bytes, rights_now(region));
}

CUdeviceptr allocate(RegionKind kind, size_t bytes, Device& device) {
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "an allocation of 0 bytes");
  Region region{kind, bytes, kind == RegionKind::kPooled ? nullptr : current_context()};
  if (kind != RegionKind::kHost) region.charge = std::make_shared<Charge>(device, bytes);
  region.rights[&device] = PROT_READ | PROT_WRITE;
  const size_t page_bytes = round_up(bytes, kPageBytes);
  char* const pages = reserve_addresses(page_bytes, kPageBytes);
  // Shared mappings do not count against the caller's RLIMIT_DATA.
  if (mmap(pages, page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
      MAP_FAILED) {
    free_addresses(address_of(pages), page_bytes);
    throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  }
  std::memset(pages, kGarbage, page_bytes);
  // It ends as near the fence as its alignment allows.
  const CUdeviceptr start = address_of(pages) + page_bytes - round_up(bytes, kAllocationAlignment);
  protect(start, bytes, rights_now(region));
  state.regions[start] = std::move(region);
  return start;
}

void release(CUdeviceptr start) {
  free_addresses(start - start % kPageBytes, round_up(state.regions.at(start).bytes, kPageBytes));
  state.regions.erase(start);
}

char* reserve_addresses(size_t bytes, size_t alignment) {
  const size_t fenced_bytes = bytes + 2 * kAllocationFenceBytes;
  void* const range = mmap(nullptr, fenced_bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED || fenced_bytes < bytes) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  const CUdeviceptr start = round_up(address_of(range) + kAllocationFenceBytes, alignment);
  const size_t before = start - kAllocationFenceBytes - address_of(range);
  if (before > 0) munmap(range, before);
  munmap(static_cast<char*>(range) + before + fenced_bytes, alignment - before);
  return bytes_at(start);
}

void free_addresses(CUdeviceptr start, size_t bytes) {
  munmap(bytes_at(start - kAllocationFenceBytes), bytes + 2 * kAllocationFenceBytes);
}

std::pair<const CUdeviceptr, Region>* region_at(CUdeviceptr address) {
  auto found = state.regions.upper_bound(address);
  if (found == state.regions.begin()) return nullptr;
  --found;
  return address - found->first < found->second.bytes && !found->second.is_being_freed ? &*found : nullptr;
}

extern "C" {

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return call(__func__, [&] {
    const Device& device = current_device();
    given(free) = device.total_bytes - device.used_bytes;
    given(total) = device.total_bytes;
  });
}

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return call(__func__, [&] { given(dptr) = allocate(RegionKind::kPlain, bytesize, current_device()); });
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return call(__func__, [&] {
    CUcontext context = current_context();
    if (dptr == 0) return;
    const Region& region = device_allocation_at(dptr);
    // Pooled memory goes without waiting for the work that uses it.
    if (region.kind == RegionKind::kPlain) {
      require(region.context == context, CUDA_ERROR_INVALID_VALUE, "memory of another context");
      finish(context);
    }
    release(dptr);
  });
}

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned Flags) {
  return call(__func__, [&] {
    require(Flags < 8, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    given(pp) = bytes_at(allocate(RegionKind::kHost, bytesize, current_device()));
    state.regions.at(address_of(*pp)).host_flags = Flags;
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* pdptr, void* p, unsigned Flags) {
  return call(__func__, [&] {
    current_context();
    require(Flags == 0, CUDA_ERROR_INVALID_VALUE, "flags must be 0");
    const auto* found = region_at(address_of(p));
    require(found && (found->second.host_flags & CU_MEMHOSTALLOC_DEVICEMAP), CUDA_ERROR_INVALID_VALUE,
            "the memory was not allocated with CU_MEMHOSTALLOC_DEVICEMAP");
    given(pdptr) = address_of(p);
  });
}

CUresult cuMemFreeHost(void* p) {
  return call(__func__, [&] {
    current_context();
    if (!p) return;
    const Region& region = allocation_at(address_of(p));
    require(region.kind == RegionKind::kHost, CUDA_ERROR_INVALID_VALUE,
            "the memory is not from cuMemHostAlloc");
    finish(region.context);
    release(address_of(p));
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* poolProps) {
  return call(__func__, [&] {
    const CUmemPoolProps& kind = given(poolProps);
    require(kind.allocType == CU_MEM_ALLOCATION_TYPE_PINNED, CUDA_ERROR_INVALID_VALUE,
            "the type must be pinned");
    require(!kind.win32SecurityAttributes && is_zero(kind.reserved), CUDA_ERROR_INVALID_VALUE,
            "reserved fields must be 0");
    Device& device = device_at(kind.location);
    state.pools[given(pool) = new_handle<CUmemoryPool>()] = &device;
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return call(__func__,
              [&] { require(state.pools.erase(pool) == 1, CUDA_ERROR_INVALID_VALUE, "no such pool"); });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void* value) {
  return call(__func__, [&] {
    find(state.pools, pool, CUDA_ERROR_INVALID_VALUE);
    const bool resets = attr == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attr == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    const bool sets =
        attr >= CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES && attr <= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    require(value && (sets || (resets && *static_cast<cuuint64_t*>(value) == 0)), CUDA_ERROR_INVALID_VALUE,
            "attribute ", int{attr}, " cannot be set so");
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream) {
  return call(__func__, [&] {
    const Queue& queue = queue_of(hStream);
    Device& device = *find(state.pools, pool, CUDA_ERROR_INVALID_VALUE);
    // A pool reuses what queued frees will return.
    if (bytesize > device.total_bytes - device.used_bytes) finish(queue.context);
    given(dptr) = bytesize == 0 ? 0 : allocate(RegionKind::kPooled, bytesize, device);
    if (queue.capture && bytesize > 0) queue.capture->allocations.push_back(*dptr);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return call(__func__, [&] {
    Queue& queue = queue_of(hStream);
    if (dptr == 0) return;
    Region& region = device_allocation_at(dptr);
    // A graph keeps its memory for all replays, but not the contents.
    if (queue.capture) {
      require(std::erase(queue.capture->allocations, dptr) == 1, CUDA_ERROR_INVALID_VALUE,
              "the memory is not this graph's");
      return enqueue(queue, {WorkKind::kSilent,
                             [dptr, bytes = region.bytes] { std::memset(bytes_at(dptr), kGarbage, bytes); }});
    }
    region.is_being_freed = true;
    region.context = nullptr;
    enqueue(queue, {WorkKind::kSilent, [dptr] { release(dptr); }});
  });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr ptr) {
  return call(__func__, [&] {
    require(data, CUDA_ERROR_INVALID_VALUE, "a null pointer");
    const auto* found = region_at(ptr);
    if (!found) throw Failure{CUDA_ERROR_INVALID_VALUE};  // a fair question
    const auto& [start, region] = *found;
    const auto answer = [&](auto value) { std::memcpy(data, &value, sizeof value); };
    switch (attribute) {
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return answer(range_of(start, region).first);
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return answer(range_of(start, region).second);
      case CU_POINTER_ATTRIBUTE_CONTEXT:
        return answer(address_of(region.context));
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return answer(region.charge ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return answer((region.charge ? &region.charge->device : region.rights.begin()->first)->ordinal);
      default:
        throw Failure{CUDA_ERROR_INVALID_VALUE, text("the stand-in lacks attribute ", int{attribute})};
    }
  });
}
}

}  // namespace standin
