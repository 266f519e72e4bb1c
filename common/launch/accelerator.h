#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

#include "common/problem/plan.h"
#include "common/trial.h"

// What a driver API must offer for kernels to be built and launched. Every call waits for the device, and
// throws VariantFailure.
namespace tunefarm {

class VariantFailure : public std::runtime_error {
 public:
  explicit VariantFailure(Outcome outcome)
      : std::runtime_error(outcome.evidence), outcome_(std::move(outcome)) {}
  VariantFailure(Status status, std::string evidence)
      : VariantFailure(failure(status, std::move(evidence))) {}

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  Outcome outcome_;
};

class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  virtual void write(size_t offset, std::string_view bytes) = 0;
  virtual void read(size_t offset, std::span<char> bytes) = 0;
};

// A plan's launches, compiled and given their arguments.
class Executable {
 public:
  virtual ~Executable() = default;
  // Runs one launch and returns its milliseconds. A driver may still compile at a launch's first run;
  // `on_start` is called once the kernel itself is seen to be running, if it is.
  virtual double run_one(size_t launch, const std::function<void()>& on_start) = 0;
  // Runs all in order, and returns the device's milliseconds from the first's start to the last's end.
  virtual double run_all() = 0;
};

class Accelerator {
 public:
  virtual ~Accelerator() = default;
  // Kernels are given the address `margin` bytes into it. The margin is a multiple of 4096.
  virtual std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin) = 0;
  // `memory` has an entry for each of the plan's arguments, null where that is no buffer. The plan and the
  // memory must outlive the result.
  virtual std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) = 0;
};

}  // namespace tunefarm
