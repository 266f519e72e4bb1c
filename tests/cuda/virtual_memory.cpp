#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "tests/cuda/state.h"

namespace standin {
namespace {

constexpr size_t kGranularity = 2 << 20;

CUresult call_with_vmm(const char* name, Body body) {
  return call(name, [&] {
    require(!is_set("STANDIN_NO_VMM"), CUDA_ERROR_NOT_SUPPORTED,
            "the device has no virtual memory management");
    body();
  });
}

Device& device_for(const CUmemAllocationProp& kind) {
  require(kind.type == CU_MEM_ALLOCATION_TYPE_PINNED, CUDA_ERROR_INVALID_VALUE, "the type must be pinned");
  require(!kind.win32HandleMetaData && is_zero(kind.allocFlags.reserved), CUDA_ERROR_INVALID_VALUE,
          "reserved fields must be 0");
  return device_at(kind.location);
}

void require_multiple(const char* what, size_t value, size_t step) {
  require(value % step == 0, CUDA_ERROR_INVALID_VALUE, what, " ", value, " is not a multiple of ", step);
}

bool is_unmapped(CUdeviceptr start, size_t bytes) {
  const auto next = state.regions.lower_bound(start);
  return !region_at(start) && (next == state.regions.end() || next->first >= start + bytes);
}

// The starts of the mappings that make up exactly this range.
std::vector<CUdeviceptr> whole_mappings(CUdeviceptr start, size_t bytes) {
  std::vector<CUdeviceptr> starts;
  do {
    const auto found = state.regions.find(start);
    require(found != state.regions.end() && found->second.kind == RegionKind::kMapping &&
                found->second.bytes <= bytes,
            CUDA_ERROR_INVALID_VALUE, "the range is not made of whole mappings");
    starts.push_back(start);
    start += found->second.bytes;
    bytes -= found->second.bytes;
  } while (bytes > 0);
  return starts;
}

// A file, so that the content survives from one mapping to the next.
int garbage_file(size_t bytes) {
  static const std::string& garbage = *new std::string(64 << 10, static_cast<char>(kGarbage));
  const int file = memfd_create("standin", MFD_CLOEXEC);
  for (size_t done = 0; done < bytes; done += garbage.size()) {
    if (write(file, garbage.data(), garbage.size()) == std::ssize(garbage)) continue;
    close(file);
    throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  }
  return file;
}

}  // namespace

extern "C" {

CUresult cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* prop,
                                       CUmemAllocationGranularity_flags option) {
  return call_with_vmm(__func__, [&] {
    device_for(given(prop));
    require(option == CU_MEM_ALLOC_GRANULARITY_MINIMUM || option == CU_MEM_ALLOC_GRANULARITY_RECOMMENDED,
            CUDA_ERROR_INVALID_VALUE, "unknown option");
    given(granularity) = kGranularity;
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags) {
  return call_with_vmm(__func__, [&] {
    require(size > 0 && flags == 0, CUDA_ERROR_INVALID_VALUE, "the size is 0, or the flags are not");
    require(std::popcount(alignment) <= 1, CUDA_ERROR_INVALID_VALUE, "the alignment is no power of two");
    require_multiple("the size", size, kPageBytes);
    require_multiple("the address", addr, kPageBytes);
    given(ptr) = address_of(reserve_addresses(size, std::max(alignment, kGranularity)));
    state.reservations[*ptr] = size;
  });
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
  return call_with_vmm(__func__, [&] {
    require(find(state.reservations, ptr, CUDA_ERROR_INVALID_VALUE) == size, CUDA_ERROR_INVALID_VALUE,
            "the size is not the reservation's");
    // On a lost device the caller could not unmap.
    const auto next = state.regions.lower_bound(ptr);
    if (!is_unmapped(ptr, size)) device_at(next->second.charge->device.ordinal);
    require(is_unmapped(ptr, size), CUDA_ERROR_INVALID_VALUE, "the range is still mapped");
    free_addresses(ptr, size);
    state.reservations.erase(ptr);
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* prop,
                     unsigned long long flags) {
  return call_with_vmm(__func__, [&] {
    require(size > 0 && flags == 0, CUDA_ERROR_INVALID_VALUE, "the size is 0, or the flags are not");
    require_multiple("the size", size, kGranularity);
    auto charge = std::make_shared<Charge>(device_for(given(prop)), size);
    given(handle) = new_handle<CUmemGenericAllocationHandle>();
    state.physical_memory[*handle] = {garbage_file(size), std::move(charge)};
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return call_with_vmm(__func__, [&] {
    close(find(state.physical_memory, handle, CUDA_ERROR_INVALID_VALUE).file);
    state.physical_memory.erase(handle);
  });
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return call_with_vmm(__func__, [&] {
    const PhysicalMemory& memory = find(state.physical_memory, handle, CUDA_ERROR_INVALID_VALUE);
    device_at(memory.charge->device.ordinal);
    require(offset == 0 && flags == 0, CUDA_ERROR_INVALID_VALUE, "the offset and the flags must be 0");
    require(size > 0 && size <= memory.charge->bytes, CUDA_ERROR_INVALID_VALUE,
            "the size does not fit the handle");
    require_multiple("the address", ptr, kGranularity);
    require_multiple("the size", size, kGranularity);
    auto reservation = state.reservations.upper_bound(ptr);
    require(reservation != state.reservations.begin(), CUDA_ERROR_INVALID_VALUE, "the range is not reserved");
    --reservation;
    require(ptr + size <= reservation->first + reservation->second, CUDA_ERROR_INVALID_VALUE,
            "the range is not reserved");
    require(is_unmapped(ptr, size), CUDA_ERROR_INVALID_VALUE, "the range is already mapped");
    if (mmap(bytes_at(ptr), size, PROT_NONE, MAP_SHARED | MAP_FIXED, memory.file, 0) == MAP_FAILED) {
      throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
    }
    state.regions[ptr] = {.kind = RegionKind::kMapping, .bytes = size, .charge = memory.charge};
  });
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
  return call_with_vmm(__func__, [&] {
    for (const CUdeviceptr start : whole_mappings(ptr, size)) {
      const Region& region = state.regions.at(start);
      const Device& device = device_at(region.charge->device.ordinal);
      for (const auto& [handle, context] : state.contexts) {
        if (context.device == &device) finish(handle);
      }
      if (mmap(bytes_at(start), region.bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          MAP_FAILED) {
        throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
      }
      state.regions.erase(start);
    }
  });
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc* desc, size_t count) {
  return call_with_vmm(__func__, [&] {
    require(count > 0, CUDA_ERROR_INVALID_VALUE, "no locations");
    for (const CUmemAccessDesc& access : std::span(&given(desc), count)) {
      const bool writes = access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
      const bool reads = writes || access.flags == CU_MEM_ACCESS_FLAGS_PROT_READ;
      require(reads || access.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE, CUDA_ERROR_INVALID_VALUE,
              "unknown flags");
      Device& device = device_at(access.location);
      for (const CUdeviceptr start : whole_mappings(ptr, size)) {
        state.regions.at(start).rights[&device] = (reads ? PROT_READ : 0) | (writes ? PROT_WRITE : 0);
      }
    }
  });
}
}

}  // namespace standin
