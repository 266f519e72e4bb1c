#pragma once

#include <span>

#include "tests/cuda/cubin.h"
#include "tests/cuda/kernel_calls.h"

namespace standin {

// A cubin's recorded source, compiled for the host unless that has been done, and loaded.
class HostCode {
 public:
  // Throws Failure with the compiler's output.
  explicit HostCode(const Cubin& cubin);
  HostCode(const HostCode&) = delete;
  HostCode& operator=(const HostCode&) = delete;
  ~HostCode();

  // By their places in the cubin. A variable that the source cannot name is null.
  KernelEntry kernel(size_t index) const;
  void* variable(size_t index) const;

  // The __shared__ variables of all its kernels, when they run on the calling thread.
  std::span<char> static_shared() const;

 private:
  void* library_;
};

}  // namespace standin
