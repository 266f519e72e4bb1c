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
  size_t local_bytes;
};

// Compiles plans for a GPU, and keeps the latest programs.
class Binder {
 public:
  // Loads the plugin. Throws std::runtime_error where that, or Oclgrind, is missing.
  explicit Binder(const Gpu& gpu);

  // `memory` has an entry for each of the plan's arguments, or is empty where nothing is to run. Throws
  // VariantFailure.
  std::vector<BoundKernel> bind(const Plan& plan, const std::vector<std::span<char>>& memory);

 private:
  std::shared_ptr<Program> program_of(const Plan& plan);

  const Gpu& gpu_;
  decltype(tunefarm_sim_compile)* compile_ = nullptr;
  std::list<std::pair<std::string, std::shared_ptr<Program>>> programs_;
};

// The failure of a variant that it stands for.
VariantFailure failure_of(const Fault& fault);

}  // namespace tunefarm::sim
