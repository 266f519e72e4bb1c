#pragma once

#include <cuda.h>

#include <optional>
#include <span>

#include "tests/cuda/cubin.h"
#include "tests/cuda/kernel_calls.h"

namespace standin {

struct Grid {
  KernelEntry entry;
  void** parameters;
  Extent blocks, threads;
  std::span<char> static_shared;
  size_t dynamic_shared_bytes;
};

struct GridOutcome {
  CUresult fault = CUDA_SUCCESS;
  std::optional<double> milliseconds, watts;  // as the kernel declared them
};

// Runs the blocks one after another on this thread. One call at a time in a process.
GridOutcome run_grid(const Grid& grid);

// Ends the running kernel.
[[noreturn]] void raise_fault(CUresult fault);

}  // namespace standin
