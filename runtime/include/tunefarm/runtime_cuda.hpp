// runtime_cuda.h for C++11 and later; its contracts hold here too. Failures throw tunefarm::Error.
#ifndef TUNEFARM_RUNTIME_CUDA_HPP
#define TUNEFARM_RUNTIME_CUDA_HPP

#include <tunefarm/runtime_cuda.h>

#include <tunefarm/runtime_base.hpp>

namespace tunefarm {
inline namespace v1 {

// {"x", device_pointer}, {"x", a_CUdeviceptr} or {"alpha", 0.5}
struct CudaArg : tunefarm_argument {
  CudaArg(const char* called, const void* device_memory)
      : tunefarm_argument(tunefarm_cuda_buffer(called, device_memory)) {}
  template <class Number, typename std::enable_if<std::is_arithmetic<Number>::value, int>::type = 0>
  CudaArg(const char* called, Number number) : tunefarm_argument(Arg(called, number)) {}
};

// Copies share one tunefarm_kernel, which the last of them closes.
class CudaKernel {
 public:
  // A bundle with one problem needs no name for it.
  explicit CudaKernel(const std::string& path, const std::string& problem = "")
      : handle_(detail::open(path, problem)) {}

  static CudaKernel from_memory(const void* bundle, size_t bytes, const std::string& problem = "") {
    return CudaKernel(detail::open(bundle, bytes, problem));
  }

  const tunefarm_choice& choose(CUstream_st* stream, Items<Size> sizes) const {
    const tunefarm_choice* choice = nullptr;
    detail::check(tunefarm_cuda_choose(handle_.get(), stream, sizes.first_, sizes.count_, &choice));
    return *choice;
  }

  void launch(CUstream_st* stream, Items<Size> sizes, Items<CudaArg> arguments) const {
    detail::check(tunefarm_cuda_launch(handle_.get(), stream, sizes.first_, sizes.count_, arguments.first_,
                                       arguments.count_));
  }

 private:
  explicit CudaKernel(std::shared_ptr<tunefarm_kernel> opened) : handle_(std::move(opened)) {}

  std::shared_ptr<tunefarm_kernel> handle_;
};

}  // namespace v1
}  // namespace tunefarm

#endif
