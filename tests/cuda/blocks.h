#pragma once

#include <cuda.h>

#include <optional>
#include <span>

#include "tests/cuda/cubin.h"
#include "tests/cuda/kernel_calls.h"

namespace standin {

struct Grid {
  const char* name;
  KernelEntry entry;
  void** parameters;
  Extent blocks, cluster, threads;
  int registers;  // of each thread
  std::span<char> static_shared;
  size_t dynamic_shared_bytes;
};

// Passes through the banks of shared memory. Those beyond the least are conflicts.
struct BankPasses {
  size_t made = 0, least = 0;
};

struct GridOutcome {
  CUresult fault = CUDA_SUCCESS;
  std::optional<double> milliseconds, watts;  // as the kernel declared them
  BankPasses ldmatrix, stmatrix, cp_async;
};

// Runs the clusters one after another on this thread. One call at a time in a process, and none after a
// fault.
GridOutcome run_grid(const Grid& grid);

// Ends the running kernel.
[[noreturn]] void raise_fault(CUresult fault);

}  // namespace standin
