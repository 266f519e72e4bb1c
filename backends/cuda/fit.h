#pragma once

#include <array>

#include "backends/cuda/cubin.h"

// Checks whether compiled kernels take a plan's arguments and can be launched, as far as that shows without a
// driver.
namespace tunefarm::cuda {

struct Geometry {
  std::array<size_t, 3> grid{1, 1, 1};
  std::array<size_t, 3> block{1, 1, 1};
  std::array<size_t, 3> cluster{1, 1, 1};
  size_t shared_bytes = 0;  // the dynamic part

  [[nodiscard]] size_t threads() const { return block[0] * block[1] * block[2]; }
  [[nodiscard]] size_t cluster_blocks() const { return cluster[0] * cluster[1] * cluster[2]; }
};
// Returns the launch's shape in CUDA's terms. If the plan gives no block size, this picks one of at most 256
// threads that divides the global size.
Geometry geometry_of(const Plan& plan, const BoundLaunch& launch, const Cubin::Kernel& kernel);

// Checks every launch, and returns the maximum use of each resource. Throws VariantFailure if one does not
// fit; its outcome holds the resources too.
Sizes check_fit(const Plan& plan, const Cubin& cubin, const DeviceLimits& limits, int capability);

}  // namespace tunefarm::cuda
