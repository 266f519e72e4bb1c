#pragma once

#include "backends/cuda/cubin.h"

namespace tunefarm::cuda {

// Returns the indices of the launch's arguments that are its kernel's parameters: all but shared memory.
std::vector<size_t> parameters_of(const Plan& plan, const BoundLaunch& launch);

// Returns why the launch's arguments do not match its kernel's parameters or constants, or nothing if they
// do.
std::optional<std::string> why_arguments_misfit(const Plan& plan, const BoundLaunch& launch,
                                                const Cubin& cubin);

}  // namespace tunefarm::cuda
