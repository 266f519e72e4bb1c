#pragma once

#include <array>

#include "backends/cuda/cubin.h"

// Whether compiled kernels take a plan's arguments and can be launched, as far as that shows without a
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
Geometry geometry_of(const Plan& plan, const BoundLaunch& launch, const Cubin::Kernel& kernel);

// Returns the most that any launch takes of each resource. Throws VariantFailure, which has them too.
Sizes check_fit(const Plan& plan, const Cubin& cubin, const DeviceLimits& limits, int capability);

}  // namespace tunefarm::cuda
