#pragma once

#include "kernels/generator/draft.h"

// What the families' search spaces need to suit both CPUs and GPUs.
namespace tunefarm::kernels {

// Returns the settings of several starts, each of which is `shared` and one of `own`.
std::vector<std::string> each_after(const std::string& shared, const std::vector<std::string>& own);

// Returns `space` with a constraint that leaves a CPU only the configurations for which `suits_processors`
// holds, and the default. The others are shapes for GPUs, which a CPU is slow to compile and to run.
Draft::Space without_gpu_shapes_on_cpus(const Draft& draft, Draft::Space space,
                                        const std::string& suits_processors);

}  // namespace tunefarm::kernels
