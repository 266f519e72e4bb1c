#pragma once

#include "runtime/chooser.h"
#include "runtime/cuda_site.h"

namespace tunefarm::runtime {

// One call on an application's stream, whose context is current meanwhile. It throws Error and
// VariantFailure.
class CudaLauncher {
 public:
  CudaLauncher(Chooser& chooser, cuda::Stream stream);
  CudaLauncher(const CudaLauncher&) = delete;
  CudaLauncher& operator=(const CudaLauncher&) = delete;
  ~CudaLauncher();

  const Decision& choose(std::span<const tunefarm_size> sizes);
  void launch(std::span<const tunefarm_size> sizes, std::span<const tunefarm_argument> arguments);

 private:
  [[nodiscard]] cuda::Address address_from(const tunefarm_argument& given, const BoundArgument& bound,
                                           const Sizes& sizes) const;
  cuda::Address make_scratch(const BoundArgument& argument);

  Chooser& chooser_;
  cuda::Stream stream_;
  cuda::Context context_;
  cuda::CurrentContext current_;
  CudaSite& site_;
  std::vector<cuda::Address> scratch_;  // freed in the stream's order
};

}  // namespace tunefarm::runtime
