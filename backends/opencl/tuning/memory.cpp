#include "backends/opencl/tuning/memory.h"

#include <fmt/format.h>

namespace tunefarm::opencl {
namespace {

// Returns where in a page a buffer starts. Buffers at the same offset conflict in a CPU's caches, which
// changes the ranking, so this mimics an application: its small buffers come from the heap and seldom share
// an offset, while its large ones are mapped and all do.
size_t offset_in_page(size_t bytes, size_t argument) {
  constexpr size_t kLargestFromHeap = size_t{32} << 20;
  constexpr size_t kAlignment = 128;
  constexpr size_t kPageBytes = 4096;
  return bytes < kLargestFromHeap ? argument * kAlignment % kPageBytes : 0;
}

}  // namespace

Memory::Memory(const Handles& handles, size_t bytes, size_t margin, ToolSource tools)
    : queue_(handles.queue), bytes_(bytes), tools_(std::move(tools)) {
  create(handles.context, margin, nullptr);
}

Memory::Memory(const Handles& handles, size_t bytes, size_t margin, size_t argument)
    : queue_(handles.queue), bytes_(bytes) {
  constexpr size_t kFenceBytes = size_t{1} << 30;
  const size_t offset = offset_in_page(bytes, argument);
  create(handles.context, margin, pages_.emplace(offset + bytes, kFenceBytes).bytes().data() + offset);
}

// The host's pages must outlast any command that uses them.
Memory::~Memory() {
  if (mapped_ != nullptr) api().clEnqueueUnmapMemObject(queue_, whole(), mapped_, 0, nullptr, nullptr);
  if (pages_) api().clFinish(queue_);
}

void Memory::create(cl_context context, size_t margin, char* host_memory) {
  cl_int code = CL_SUCCESS;
  whole_.reset(api().clCreateBuffer(context,
                                    CL_MEM_READ_WRITE | (host_memory != nullptr ? CL_MEM_USE_HOST_PTR : 0),
                                    bytes_, host_memory, &code));
  check(code, fmt::format("allocating {} bytes", bytes_), Status::kOverLimits);
  const cl_buffer_region region{margin, bytes_ - margin};
  seen_by_kernels_.reset(
      api().clCreateSubBuffer(whole(), CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &code));
  check(code, "making a sub-buffer");
}

void Memory::write(size_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  unmap();
  check(api().clEnqueueWriteBuffer(queue_, whole(), CL_TRUE, offset, bytes.size(), bytes.data(), 0, nullptr,
                                   nullptr),
        "writing a buffer");
}

void Memory::read(size_t offset, std::span<char> bytes) {
  unmap();
  check(api().clEnqueueReadBuffer(queue_, whole(), CL_TRUE, offset, bytes.size(), bytes.data(), 0, nullptr,
                                  nullptr),
        "reading a buffer");
}

char* Memory::on_host() {
  if (pages_ && mapped_ == nullptr) {
    cl_int code = CL_SUCCESS;
    mapped_ = api().clEnqueueMapBuffer(queue_, whole(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes_, 0,
                                       nullptr, nullptr, &code);
    check(code, "mapping a buffer");
  }
  return static_cast<char*>(mapped_);
}

void Memory::unmap() {
  if (mapped_ == nullptr) return;
  check(api().clEnqueueUnmapMemObject(queue_, whole(), std::exchange(mapped_, nullptr), 0, nullptr, nullptr),
        "unmapping a buffer");
}

}  // namespace tunefarm::opencl
