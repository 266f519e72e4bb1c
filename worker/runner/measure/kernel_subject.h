#pragma once

#include "common/wire/messages.pb.h"
#include "worker/runner/measure/workload_cache.h"

namespace tunefarm {

// Performs one task on a kernel, from compiling to its answer. Throws InputError where the problem is at
// fault.
wire::Answer perform_kernel_task(const Bench& bench, const std::shared_ptr<const Problem>& problem,
                                 const wire::Task& task, WorkloadCache& cache);

}  // namespace tunefarm
