#pragma once

#include <list>

#include "common/wire/messages.pb.h"
#include "worker/measure/variant.h"

namespace tunefarm {

// What a device keeps from one task to the next.
struct Keepsakes {
  std::list<Workload> workloads;  // the tuned size's first
  // Of the latest yardstick, on the first workload; null where it failed.
  std::string yardstick_key;
  std::unique_ptr<Variant> yardstick;

  void clear() {
    yardstick.reset();
    yardstick_key.clear();
    workloads.clear();
  }
  void forget_mirrors() {
    for (Workload& workload : workloads) workload.forget_mirrors();
  }
};

VariantFailure lack_of_host_memory();

// One task, from compiling to its answer. Throws InputError where the problem is at fault.
wire::Answer perform_task(const Bench& bench, std::shared_ptr<const Problem> problem, const wire::Task& task,
                          Keepsakes& kept);

}  // namespace tunefarm
