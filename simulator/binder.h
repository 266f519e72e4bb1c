#pragma once

#include <list>

#include "backends/accelerator.h"
#include "simulator/gpu.h"
#include "simulator/interpreter.h"

namespace tunefarm::sim {

// One launch of a plan, ready for the interpreter.
struct BoundKernel {
  std::shared_ptr<Program> program;
  Kernel* kernel;
  Call call;
  size_t local_bytes;  // local memory of a work-group, including that of the arguments
};

// Compiles plans for a simulated GPU and binds their arguments. It caches the most recently used programs.
// The GPU must outlive it.
class Binder {
 public:
  // Loads the plugin. Throws std::runtime_error if the plugin or Oclgrind is missing.
  explicit Binder(const Gpu& gpu, Purpose purpose = Purpose::kTiming);

  // Compiles the plan and returns its launches in order. `memory` has an entry for each of the plan's
  // arguments, or is empty if nothing will be run. Throws VariantFailure if the plan does not compile, does
  // not match its kernels, or exceeds the GPU's limits.
  std::vector<BoundKernel> bind(const Plan& plan, const std::vector<std::span<char>>& memory);

 private:
  std::shared_ptr<Program> program_of(const Plan& plan);

  const Gpu& gpu_;
  Purpose purpose_;
  decltype(tunefarm_sim_compile)* compile_ = nullptr;
  std::list<std::pair<std::string, std::shared_ptr<Program>>> programs_;
};

// Converts an interpreter's fault to the failure that is reported for the variant.
VariantFailure failure_of(const Fault& fault);

}  // namespace tunefarm::sim
