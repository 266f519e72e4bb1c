#pragma once

#include <list>

#include "common/wire/messages.pb.h"
#include "worker/runner/measure/variant.h"

namespace tunefarm {

// What a device keeps from one task to the next.
struct WorkloadCache {
  std::list<Workload> workloads;  // the tuned size's first
  // These hold the latest canary, which is bound to the first workload. It is null if it failed.
  std::optional<std::string> canary_key;
  std::unique_ptr<Variant> canary;

  void clear() {
    canary.reset();
    canary_key.reset();
    workloads.clear();
  }
  void forget_mirrors() {
    for (Workload& workload : workloads) workload.forget_mirrors();
  }
};

// Performs one task on a kernel, from compiling to its answer. Throws InputError where the problem is at
// fault.
wire::Answer perform_kernel_task(const Bench& bench, const std::shared_ptr<const Problem>& problem,
                                 const wire::Task& task, WorkloadCache& cache);

}  // namespace tunefarm
