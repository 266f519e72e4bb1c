#pragma once

#include <optional>
#include <vector>

#include "common/descriptor.h"

namespace tunefarm {

// Rates that a device does not pass. They are upper bounds, and so no estimate of what it reaches.
struct Peaks {
  struct Level {
    double capacity;  // bytes
    double bytes_per_second;
  };

  // These are operations a second, on the fastest unit and without sparsity.
  double half_flops;
  double float64_flops;
  std::vector<Level> levels;  // the caches from the nearest on, and then the memory
};

// Returns the peaks of a GPU of a known generation, or of this machine's processor. Other devices have none.
std::optional<Peaks> peaks_of(const Descriptor& device);

// Returns whether this machine has a GPU that programs can open.
bool host_has_gpu();

}  // namespace tunefarm
