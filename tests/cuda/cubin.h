#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace standin {

using Extent = std::array<unsigned, 3>;
inline size_t volume(const Extent& extent) { return size_t{extent[0]} * extent[1] * extent[2]; }

struct KernelFacts {
  std::string name;  // lowered
  std::vector<size_t> parameter_bytes;
  int registers = 0;
  int local_bytes = 0;
  int shared_bytes = 0;
  Extent launch_bounds{};  // zeros where the kernel has none, here and below
  Extent cluster{};
  unsigned max_cluster_blocks = 0;
};

// A __constant__ or __device__ variable.
struct VariableFacts {
  std::string name;  // lowered
  std::string initial_value;
};

struct Cubin {
  std::string hash;
  std::vector<KernelFacts> kernels;
  std::vector<VariableFacts> variables;

  // The folder in which the spy leaves `target`, `options`, `kernels.cpp` and `include/`.
  std::string record() const;
};

bool is_cubin(const void* image);
// Like the driver, it takes the image's size from its headers.
Cubin read_cubin(const void* image);

}  // namespace standin
