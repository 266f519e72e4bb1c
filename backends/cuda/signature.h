#pragma once

#include "backends/cuda/cubin.h"

namespace tunefarm::cuda {

// The indices of the launch's arguments that are its kernel's parameters: all but shared memory.
std::vector<size_t> parameters_of(const Plan& plan, const BoundLaunch& launch);

// No text where the kernel takes the launch's arguments, and its constants hold theirs.
std::string why_arguments_misfit(const Plan& plan, const BoundLaunch& launch, const Cubin& cubin);

}  // namespace tunefarm::cuda
