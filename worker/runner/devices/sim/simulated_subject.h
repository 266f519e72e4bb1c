#pragma once

#include "worker/runner/devices/sim/timer.h"
#include "worker/runner/devices/sim/verifier.h"

namespace tunefarm::sim {

// What a simulated GPU keeps from one task to the next. Its parts refer to each other, so it is not copied.
struct GpuSimulation {
  explicit GpuSimulation(Gpu simulated) : gpu(std::move(simulated)) {}
  GpuSimulation(const GpuSimulation&) = delete;
  GpuSimulation& operator=(const GpuSimulation&) = delete;

  Gpu gpu;
  Binder binder{gpu};
  InterpretingAccelerator accelerator{binder};
  Timer timer{gpu, binder};
  Verifier verifier;
};

// Performs one task on a kernel in the simulation. Throws InputError where the problem is at fault.
wire::Answer perform_simulated_task(GpuSimulation& simulation, const Descriptor& device,
                                    const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                                    PhaseReporter& phases);

}  // namespace tunefarm::sim
