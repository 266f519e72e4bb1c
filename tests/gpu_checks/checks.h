#pragma once

#include "tests/gpu_checks/tested_gpu.h"

namespace tunefarm::bench {

// Checks that each variant gets its right status, and that the examples tune.
void check_verdicts(TestedGpu& gpu, Report& report);
// Checks times, energy and the probe, and how long campaigns take.
void check_measuring(TestedGpu& gpu, Report& report);
// Checks that workers survive a kill, stay in their sandbox, and leave the card while idle.
void check_workers(TestedGpu& gpu, Report& report);
// Checks the generated kernels, beside cuBLAS and a copy.
void check_kernels(TestedGpu& gpu, Report& report);
// Checks the kernels that fill and compare buffers on the card.
void check_data_tools(const TestedGpu& gpu, Report& report);

}  // namespace tunefarm::bench
