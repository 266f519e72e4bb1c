#pragma once

#include <tunefarm/runtime_cuda.hpp>

#include <algorithm>
#include <cmath>
#include <functional>

#include "backends/cuda/driver.h"
#include "backends/cuda/nvrtc.h"
#include "backends/library.h"
#include "common/element.h"
#include "common/random.h"
#include "common/trial.h"

namespace tunefarm::bench {

// An application on the first GPU, which multiplies square matrices with a bundle's gemm and with cuBLAS.
class Multiplier {
 public:
  Multiplier(const std::string& bundle, int side, bool has_halves)
      : gemm_(bundle), side_(side), has_halves_(has_halves) {
    int device = 0;
    cuda::Context context = nullptr;
    cuda::check(cuda::driver().DeviceGet(&device, 0), "finding the device");
    cuda::check(cuda::driver().DevicePrimaryCtxRetain(&context, device), "making a context");
    cuda::check(cuda::driver().CtxPushCurrent(context), "entering it");
    cuda::check(cuda::driver().StreamCreate(&stream_, cuda::kIndependentStream), "making a stream");
    Random random(1);
    for (cuda::Address* matrix : {&a_, &b_, &ours_, &theirs_}) {
      const ElementTraits& type = traits_of(has_halves ? ElementType::kHalf : ElementType::kFloat32);
      std::string numbers(bytes(), 0);
      for (size_t i = 0; i < elements(); ++i) type.store(2 * random.unit() - 1, &numbers[i * type.bytes]);
      cuda::check(cuda::driver().MemAlloc(matrix, bytes()), "allocating");
      cuda::check(cuda::driver().MemcpyHtoDAsync(*matrix, numbers.data(), bytes(), stream_), "filling");
      cuda::check(cuda::driver().StreamSynchronize(stream_), "filling");
    }
    open_cublas();
  }

  [[nodiscard]] bool has_cublas() const { return sgemm_ != nullptr; }

  void ours() const {
    gemm_.launch(stream_, {{"m", side_}, {"n", side_}, {"k", side_}}, {{"a", a_}, {"b", b_}, {"c", ours_}});
  }

  // It works in columns, so it is given B and then A. Its default mode uses tensor cores for halves, and no
  // TF32.
  void cublas() const {
    const float one = 1;
    const float zero = 0;
    constexpr int kFloat = 0;  // as cudaDataType numbers them
    constexpr int kHalf = 2;
    const int type = has_halves_ ? kHalf : kFloat;
    if (sgemm_(blas_, 0, 0, side_, side_, side_, &one, b_, type, side_, a_, type, side_, &zero, theirs_,
               kFloat, side_) != 0)
      throw std::runtime_error("cublasSgemmEx failed");
  }

  // As most people time a kernel: one event before a loop of launches, and one after.
  [[nodiscard]] double plain_loop_ms(void (Multiplier::*multiply)() const, int launches) const {
    const cuda::Owned<cuda::Event> start = cuda::make_event();
    const cuda::Owned<cuda::Event> stop = cuda::make_event();
    (this->*multiply)();
    cuda::check(cuda::driver().EventRecord(start.get(), stream_), "recording");
    for (int launch = 0; launch < launches; ++launch) (this->*multiply)();
    cuda::check(cuda::driver().EventRecord(stop.get(), stream_), "recording");
    cuda::check(cuda::driver().StreamSynchronize(stream_), "multiplying");
    float milliseconds = 0;
    cuda::check(cuda::driver().EventElapsedTime(&milliseconds, start.get(), stop.get()),
                "reading the events");
    return static_cast<double>(milliseconds) / launches;
  }

  [[nodiscard]] bool products_agree() const {
    return std::ranges::equal(read(ours_), read(theirs_),
                              [&](float one, float other) { return std::abs(one - other) <= 1e-6 * side_; });
  }

 private:
  [[nodiscard]] size_t elements() const { return static_cast<size_t>(side_) * static_cast<size_t>(side_); }
  [[nodiscard]] size_t bytes() const { return sizeof(float) * elements(); }

  [[nodiscard]] std::vector<float> read(cuda::Address matrix) const {
    std::vector<float> numbers(elements());
    cuda::check(cuda::driver().MemcpyDtoHAsync(numbers.data(), matrix, bytes(), stream_), "reading");
    cuda::check(cuda::driver().StreamSynchronize(stream_), "reading");
    return numbers;
  }

  void open_cublas() {
    for (const std::string& name : cuda::toolkit_libraries("libcublas.so")) {
      const Library library(name);
      int (*create)(void**) = nullptr;
      int (*set_stream)(void*, cuda::Stream) = nullptr;
      if (library.find(create, "cublasCreate_v2") && library.find(set_stream, "cublasSetStream_v2") &&
          create(&blas_) == 0 && set_stream(blas_, stream_) == 0) {
        return library.require(sgemm_, "cublasSgemmEx");
      }
    }
  }

  CudaKernel gemm_;
  int side_;
  bool has_halves_;
  cuda::Stream stream_ = nullptr;
  cuda::Address a_ = 0;
  cuda::Address b_ = 0;
  cuda::Address ours_ = 0;
  cuda::Address theirs_ = 0;
  void* blas_ = nullptr;
  int (*sgemm_)(void*, int, int, int, int, int, const float*, cuda::Address, int, int, cuda::Address, int,
                int, const float*, cuda::Address, int, int) = nullptr;
};

}  // namespace tunefarm::bench
