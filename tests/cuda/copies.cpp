// Copies and memsets.
#include <sys/mman.h>

#include <cstring>

#include "tests/cuda/state.h"

namespace standin {
namespace {

constexpr double kCopiedBytesPerMs = 1e8;

struct Access {
  CUdeviceptr start;
  size_t bytes;
  int rights;
};

// Only mappings may be crossed.
void require_device_memory(const Access& access, Device* device) {
  for (CUdeviceptr at = access.start; at - access.start < access.bytes;) {
    const auto* found = region_at(at);
    require(found && (at == access.start || found->second.kind == RegionKind::kMapping),
            CUDA_ERROR_INVALID_VALUE, "byte ", at - access.start, " of ", access.bytes,
            " is outside device memory");
    const auto& [start, region] = *found;
    const auto rights = region.rights.find(device);
    require(region.kind == RegionKind::kHost ||
                (rights != region.rights.end() && (rights->second & access.rights)),
            CUDA_ERROR_INVALID_VALUE, "the device has not been given this access to the memory");
    at = start + region.bytes;
  }
}

// Whether the memory is page-locked.
bool check_host_memory(const void* pointer, size_t bytes) {
  require(pointer || bytes == 0, CUDA_ERROR_INVALID_VALUE, "a null pointer");
  const auto* found = region_at(address_of(pointer));
  if (!found) return false;
  const auto& [start, region] = *found;
  require(region.kind == RegionKind::kHost, CUDA_ERROR_INVALID_VALUE, "device memory is given as the host's");
  require(bytes <= start + region.bytes - address_of(pointer), CUDA_ERROR_INVALID_VALUE,
          "the copy overruns page-locked memory");
  return true;
}

void transfer(const char* kind, size_t bytes, Queue& queue, std::initializer_list<Access> accesses,
              std::function<void()> move) {
  for (const Access& access : accesses) require_device_memory(access, queue.device);
  journal(text(kind, " ", bytes));
  if (bytes == 0) return;
  std::vector<CUdeviceptr> regions;
  regions.reserve(accesses.size());
  for (const Access& access : accesses) regions.push_back(region_at(access.start)->first);
  const auto run = [=, device = queue.device, move = std::move(move)] {
    for (const CUdeviceptr start : regions) {
      if (state.regions.contains(start)) continue;
      violation(text(kind, ": the memory was freed before the stream reached it"));
      state.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
      return;
    }
    move();
    device->clock_ms += static_cast<double>(bytes) / kCopiedBytesPerMs;
  };
  enqueue(queue, {WorkKind::kSilent, run});
}

void copy_in(CUdeviceptr to, const void* from, size_t bytes, CUstream stream, bool waits) {
  Queue& queue = queue_of(stream);
  const bool is_locked = check_host_memory(from, bytes);
  if (!is_locked) require_uncaptured(queue);
  transfer("htod", bytes, queue, {{to, bytes, PROT_WRITE}}, [=] { std::memcpy(bytes_at(to), from, bytes); });
  if (waits || !is_locked) finish(queue.end());
}

void copy_out(void* to, CUdeviceptr from, size_t bytes, CUstream stream, bool waits) {
  Queue& queue = queue_of(stream);
  const bool is_locked = check_host_memory(to, bytes);
  if (!is_locked) require_uncaptured(queue);
  transfer("dtoh", bytes, queue, {{from, bytes, PROT_READ}}, [=] { std::memcpy(to, bytes_at(from), bytes); });
  if (waits || !is_locked) finish(queue.end());
}

void fill_rows(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height,
               CUstream stream) {
  require(height <= 1 || width <= pitch, CUDA_ERROR_INVALID_VALUE, "the rows are wider than the pitch");
  const size_t span = width == 0 || height == 0 ? 0 : (height - 1) * pitch + width;
  transfer("memset", width * height, queue_of(stream), {{to, span, PROT_WRITE}}, [=] {
    for (size_t row = 0; row < height; ++row) std::memset(bytes_at(to + row * pitch), value, width);
  });
}

}  // namespace

extern "C" {

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount) {
  return call(__func__, [&] { copy_in(dstDevice, srcHost, ByteCount, nullptr, true); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount, CUstream hStream) {
  return call(__func__, [&] { copy_in(dstDevice, srcHost, ByteCount, hStream, false); });
}

CUresult cuMemcpyDtoH(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return call(__func__, [&] { copy_out(dstHost, srcDevice, ByteCount, nullptr, true); });
}

CUresult cuMemcpyDtoHAsync(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return call(__func__, [&] { copy_out(dstHost, srcDevice, ByteCount, hStream, false); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return call(__func__, [&] {
    transfer("dtod", ByteCount, queue_of(hStream),
             {{dstDevice, ByteCount, PROT_WRITE}, {srcDevice, ByteCount, PROT_READ}},
             [=] { std::memmove(bytes_at(dstDevice), bytes_at(srcDevice), ByteCount); });
  });
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
  return call(__func__, [&] { fill_rows(dstDevice, N, uc, N, 1, nullptr); });
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  return call(__func__, [&] { fill_rows(dstDevice, N, uc, N, 1, hStream); });
}

CUresult cuMemsetD2D8Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                           size_t Height, CUstream hStream) {
  return call(__func__, [&] { fill_rows(dstDevice, dstPitch, uc, Width, Height, hStream); });
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream) {
  return call(__func__, [&] {
    require(dstDevice % 4 == 0, CUDA_ERROR_INVALID_VALUE, "the address is not a multiple of 4");
    transfer("memset", 4 * N, queue_of(hStream), {{dstDevice, 4 * N, PROT_WRITE}},
             [=] { std::fill_n(reinterpret_cast<unsigned*>(bytes_at(dstDevice)), N, ui); });
  });
}
}

}  // namespace standin
