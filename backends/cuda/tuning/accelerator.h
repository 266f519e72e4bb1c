#pragma once

#include "backends/accelerator.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/devices.h"

namespace tunefarm::cuda {

// Opens the GPU, and makes its context current for the rest of the process.
std::unique_ptr<Accelerator> open_accelerator(const Gpu& gpu, Compiler compiler);

}  // namespace tunefarm::cuda
