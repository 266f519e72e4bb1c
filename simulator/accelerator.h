#pragma once

#include "simulator/binder.h"

namespace tunefarm::sim {

// Runs launches whole, for verifying. They take no time, and throw a Fault where the allowance does not do.
class InterpretingAccelerator final : public Accelerator {
 public:
  // What all launches from now on may take together.
  struct Allowance {
    uint64_t instructions = 0;
    bool heeds_races = true;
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
