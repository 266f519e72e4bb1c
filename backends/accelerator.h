#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

#include "common/trial.h"
#include "problem/plan.h"

// What a driver API must offer for kernels to be built and launched. Calls take effect in their order, those
// with a result wait for the device, and all throw VariantFailure.
namespace tunefarm {

class VariantFailure : public std::runtime_error {
 public:
  explicit VariantFailure(Outcome outcome, bool is_machine_bound = false)
      : std::runtime_error(outcome.evidence),
        outcome_(std::move(outcome)),
        is_machine_bound_(is_machine_bound) {}
  VariantFailure(Status status, std::string evidence)
      : VariantFailure(failure(status, std::move(evidence))) {}

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  // The variant may work on another machine, or at another time.
  [[nodiscard]] bool is_machine_bound() const { return is_machine_bound_; }

 private:
  Outcome outcome_;
  bool is_machine_bound_;
};

// The failure of a launch whose kernel is missing, or does not take its arguments.
[[nodiscard]] Outcome misfit(size_t launch, std::string cause);
// Kernels reinterpret memory on purpose, as bytes or as wider words. What is refused is what would make the
// comparison of outputs meaningless.
bool may_point_at(const ElementTraits& pointee, const Argument& buffer);

class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  virtual void write(size_t offset, std::string_view bytes) = 0;
  virtual void read(size_t offset, std::span<char> bytes) = 0;
};

// The device's copy of some of the host's bytes, so that these cross the bus only once.
class Mirror {
 public:
  virtual ~Mirror() = default;
  // A stretch of it, and the same stretch of `memory`.
  virtual void copy_to(DeviceMemory& memory, size_t offset, size_t bytes) = 0;
  virtual bool equals(DeviceMemory& memory, size_t offset, size_t bytes) = 0;
  // Whether the output at `offset` is certainly within its tolerance of this. If not, the host must judge.
  virtual bool is_close_to(DeviceMemory& memory, size_t offset, const BoundArgument& output, double atol) = 0;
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
  // One sample of that time. `restore` is called before each run that starts anew; the last is a single one.
  virtual double time(const std::function<void()>& restore) {
    restore();
    return run_all();
  }
  // The device's power while they run again and again. Before each time, `prepare` is told whether they
  // need their buffers restored. Only for a plan whose method needs it.
  virtual double watts(const std::function<void(bool)>& /*prepare*/) { return 0; }
};

class Accelerator {
 public:
  struct Compiled {
    Sizes resources;
    std::optional<double> milliseconds;  // where they were spent ahead of this call
  };

  virtual ~Accelerator() = default;
  // Kernels are given the address `margin` bytes into it. The margin is a multiple of 4096. `argument`
  // numbers it among a problem's.
  virtual std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin, size_t argument) = 0;
  // Null where it would not pay, or memory is short.
  virtual std::unique_ptr<Mirror> mirror(std::string_view /*bytes*/) { return nullptr; }
  // The plans that are likely to follow, which it may build in one program with the next. Without a list,
  // each is built as an application would.
  virtual void foresee(std::optional<std::vector<Plan>> /*upcoming*/) {  // NOLINT(*-value-param)
  }
  // The part of prepare() that needs no buffers, and leaves the device alone.
  virtual Compiled compile(const Plan& plan) = 0;
  // `memory` has an entry for each of the plan's arguments, null where that is no buffer. The plan and the
  // memory must outlive the result. Throws InputError where the device cannot measure by the plan's method.
  virtual std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) = 0;

  // The least step of its clock.
  [[nodiscard]] virtual double tick_ms() const { return 0; }
  [[nodiscard]] virtual bool compiles_at_first_launch() const { return false; }
  // As far as its sensors tell.
  virtual bool is_throttled() { return false; }
  virtual Sizes conditions() { return {}; }
};

}  // namespace tunefarm
