#pragma once

#include "runtime/chooser.h"
#include "runtime/cuda_context_state.h"

namespace tunefarm::runtime {

// Serves one call on an application's CUDA stream. The stream's context is current for as long as the object
// lives. The constructor and the methods throw Error and VariantFailure.
class CudaLauncher {
 public:
  // With `device`, a default stream is that of this device's primary context.
  CudaLauncher(Chooser& chooser, cuda::Stream stream, std::optional<int> device = std::nullopt);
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
  // Gives each buffer that the application has left to the library, or has not aligned, its memory.
  void complete_buffers(const Plan& plan, std::span<const size_t> used, std::span<cuda::Binding> bindings);
  // Enqueues the launches of a program without constants.
  void enqueue(const Plan& plan, const CudaContextState::Prepared& prepared,
               std::span<cuda::Binding> bindings);
  void enqueue_with_constants(const Plan& plan, const CudaContextState::Prepared& prepared,
                              std::span<cuda::Binding> bindings);

  Chooser& chooser_;
  cuda::Stream stream_;
  cuda::Context context_;
  cuda::CurrentContext current_;
  CudaContextState& state_;
  std::vector<cuda::Address> scratch_;  // freed in stream order by the destructor
};

}  // namespace tunefarm::runtime
