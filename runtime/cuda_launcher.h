#pragma once

#include "runtime/chooser.h"
#include "runtime/cuda_context_state.h"

namespace tunefarm::runtime {

// Serves one call on an application's CUDA stream. The stream's context is current for as long as the object
// lives. The constructor and the methods throw Error and VariantFailure.
class CudaLauncher {
 public:
  CudaLauncher(Chooser& chooser, cuda::Stream stream);
  CudaLauncher(const CudaLauncher&) = delete;
  CudaLauncher& operator=(const CudaLauncher&) = delete;
  ~CudaLauncher();

  // Returns the decision for the stream's device at these sizes. The first call builds the variant.
  const Decision& choose(std::span<const tunefarm_size> sizes);
  // Enqueues the chosen variant's launches on the stream, and does not wait for them.
  void launch(std::span<const tunefarm_size> sizes, std::span<const tunefarm_argument> arguments);

 private:
  // Returns the address of an application's buffer, after checking its alignment and, where the driver knows
  // the allocation, its size.
  [[nodiscard]] cuda::Address address_from(const tunefarm_argument& given, const BoundArgument& bound,
                                           const Sizes& sizes) const;
  // Allocates memory in stream order, for this call alone.
  cuda::Address allocate(size_t bytes);
  // Returns a copy of an input that is not aligned, such as a slice of a tensor.
  cuda::Address aligned_copy(cuda::Address address, const BoundArgument& input);
  // Allocates a scratch buffer, and fills it if the problem gives it a constant value.
  cuda::Address make_scratch(const BoundArgument& argument);

  Chooser& chooser_;
  cuda::Stream stream_;
  cuda::Context context_;
  cuda::CurrentContext current_;
  CudaContextState& state_;
  std::vector<cuda::Address> scratch_;  // freed in stream order by the destructor
};

}  // namespace tunefarm::runtime
