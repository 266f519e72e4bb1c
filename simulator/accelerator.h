#pragma once

#include "simulator/binder.h"

namespace tunefarm::sim {

// An accelerator that interprets every work-item of a launch, to verify its results. Launches report a time
// of 0. They throw a Fault of kind kTooLong if the allowance runs out, and VariantFailure for any other
// fault.
class InterpretingAccelerator final : public Accelerator {
 public:
  // The budget that all later launches share. Each launch that finishes subtracts its instructions.
  struct Allowance {
    uint64_t instructions = 0;
    std::set<Hazard> ignored;
  };

  explicit InterpretingAccelerator(Binder& binder) : binder_(binder) {}

  std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin, size_t argument) override;
  Compiled compile(const Plan& plan) override;
  std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) override;

  Allowance allowance;

 private:
  Binder& binder_;
};

}  // namespace tunefarm::sim
