#pragma once

#include <functional>
#include <vector>

#include "backends/cuda/driver.h"
#include "common/element.h"
#include "common/random.h"

namespace tunefarm::bench {

// An application on the first GPU, with a stream and buffers of its own.
class Application {
 public:
  struct Buffer {
    cuda::Address address;
    const ElementTraits& type;
    size_t count;

    [[nodiscard]] size_t bytes() const { return count * type.bytes; }
  };
  // The contents of a buffer, on the host.
  struct Contents {
    const ElementTraits& type;
    std::string bytes;

    double operator[](int64_t index) const {
      return static_cast<double>(type.load(&bytes.at(static_cast<size_t>(index) * type.bytes)));
    }
  };
  using Work = std::function<void()>;

  Application() {
    int device = 0;
    cuda::Context context = nullptr;
    cuda::check(cuda::driver().DeviceGet(&device, 0), "finding the device");
    cuda::check(cuda::driver().DevicePrimaryCtxRetain(&context, device), "making a context");
    cuda::check(cuda::driver().CtxPushCurrent(context), "entering it");
    cuda::check(cuda::driver().StreamCreate(&stream_, cuda::kIndependentStream), "making a stream");
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() {
    cuda::driver().StreamSynchronize(stream_);
    for (const cuda::Address block : blocks_) cuda::driver().MemFree(block);
  }

  [[nodiscard]] cuda::Stream stream() const { return stream_; }

  Buffer allocate(ElementType type, int64_t count) {
    Buffer buffer{0, traits_of(type), static_cast<size_t>(count)};
    cuda::check(cuda::driver().MemAlloc(&buffer.address, buffer.bytes()), "allocating");
    blocks_.push_back(buffer.address);
    return buffer;
  }

  // Returns a new buffer with uniform values from -1 to 1.
  Buffer random(ElementType type, int64_t count) {
    const Buffer buffer = allocate(type, count);
    std::string bytes(buffer.bytes(), 0);
    for (size_t i = 0; i < buffer.count; ++i)
      buffer.type.store(2 * random_.unit() - 1, &bytes[i * buffer.type.bytes]);
    cuda::check(cuda::driver().MemcpyHtoDAsync(buffer.address, bytes.data(), bytes.size(), stream_),
                "filling");
    cuda::check(cuda::driver().StreamSynchronize(stream_), "filling");
    return buffer;
  }

  [[nodiscard]] Contents read(const Buffer& buffer) const {
    Contents contents{buffer.type, std::string(buffer.bytes(), 0)};
    cuda::check(
        cuda::driver().MemcpyDtoHAsync(contents.bytes.data(), buffer.address, buffer.bytes(), stream_),
        "reading");
    cuda::check(cuda::driver().StreamSynchronize(stream_), "reading");
    return contents;
  }

  // Times as most people do: one event before a loop of launches, and one after. `lead` is enqueued just
  // before.
  [[nodiscard]] double loop_ms(const Work& work, int launches, const Work& lead = {}) const {
    const cuda::Owned<cuda::Event> start = cuda::make_event();
    const cuda::Owned<cuda::Event> stop = cuda::make_event();
    if (lead) lead();
    work();
    cuda::check(cuda::driver().EventRecord(start.get(), stream_), "recording");
    for (int launch = 0; launch < launches; ++launch) work();
    cuda::check(cuda::driver().EventRecord(stop.get(), stream_), "recording");
    cuda::check(cuda::driver().StreamSynchronize(stream_), "running");
    float milliseconds = 0;
    cuda::check(cuda::driver().EventElapsedTime(&milliseconds, start.get(), stop.get()),
                "reading the events");
    return static_cast<double>(milliseconds) / launches;
  }

 private:
  cuda::Stream stream_ = nullptr;
  std::vector<cuda::Address> blocks_;
  Random random_{1};
};

}  // namespace tunefarm::bench
