#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

#include "backends/core_clock.h"
#include "common/trial.h"
#include "problem/plan.h"

// What a driver API must offer for kernels to be built and launched. Calls take effect in their order, those
// with a result wait for the device, and all throw VariantFailure.
namespace tunefarm {

namespace data {
class DeviceTools;
}

// Thrown when a variant cannot be built or run. It carries the trial's outcome.
class VariantFailure : public std::runtime_error {
 public:
  explicit VariantFailure(Outcome outcome, bool is_machine_bound = false)
      : std::runtime_error(outcome.evidence),
        outcome_(std::move(outcome)),
        is_machine_bound_(is_machine_bound) {}
  VariantFailure(Status status, std::string evidence)
      : VariantFailure(failure(status, std::move(evidence))) {}

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  // Returns whether the variant may still work on another machine, or at another time.
  [[nodiscard]] bool is_machine_bound() const { return is_machine_bound_; }
  // Returns whether a driver's context may now fail every call, for as long as its process lives.
  [[nodiscard]] bool may_have_spoilt_process() const {
    return outcome_.status == Status::kLaunchError || outcome_.status == Status::kCrash;
  }

 private:
  Outcome outcome_;
  bool is_machine_bound_;
};

// Returns the failure of a launch whose kernel is missing, or does not take its arguments.
[[nodiscard]] Outcome misfit(size_t launch, std::string cause);
// Returns whether a kernel may take the buffer through a pointer to `pointee`. Kernels reinterpret memory on
// purpose, as bytes or as wider words, so only what would make the comparison of outputs meaningless is
// refused.
bool may_point_at(const ElementTraits& pointee, const Argument& buffer);
// Returns whether a kernel may take the scalar as a `parameter`. A floating-point value of at most 16 bits
// may be passed as an integer that holds its bits.
bool may_pass_as(const ElementTraits& parameter, const Argument& scalar);

// A buffer on the device. Offsets count from its start, and so include the margin.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  virtual void write(size_t offset, std::string_view bytes) = 0;
  virtual void read(size_t offset, std::span<char> bytes) = 0;
  // A back end may offer either of the next two, so that filling and comparing need no write() or read().
  // Returns the kernels by which its device does those, or null.
  virtual data::DeviceTools* tools() { return nullptr; }
  // Returns the buffer's address for the host, or null. It is valid until the next launch, write() or read().
  virtual char* on_host() { return nullptr; }
};

// A plan's launches, compiled and given their arguments.
class Executable {
 public:
  using BeforeRun = std::function<void(bool must_restore)>;

  virtual ~Executable() = default;
  // Runs one launch and returns its milliseconds. A driver may still compile at a launch's first run;
  // `on_start` is called once the kernel itself is seen to be running, if it is.
  virtual double run_one(size_t launch, const std::function<void()>& on_start) = 0;
  // Runs all launches in order, and returns the device's milliseconds from the first's start to the last's
  // end.
  virtual double run_all() = 0;
  // Returns one timing sample of all launches. `restore` is called before each run or batch of runs. The last
  // is always a single run, so that its outputs can be verified.
  virtual double time(const std::function<void()>& restore) {
    restore();
    return run_all();
  }
  // Measures one of the back end's `metrics`, such as the device's power. If that takes runs, it calls
  // `prepare` before each, and says whether the buffers need restoring.
  virtual double measure(const std::string& metric, const BeforeRun& /*prepare*/) {
    throw std::logic_error("this back end does not measure " + metric);
  }
};

// An open device, which allocates buffers, compiles plans and prepares them to run.
class Accelerator {
 public:
  struct Compiled {
    Sizes resources;
    std::optional<double> milliseconds;  // the compile time, which may have been spent before this call
  };

  virtual ~Accelerator() = default;
  // Allocates a buffer. Kernels are given the address `margin` bytes into it; the margin is a multiple of
  // 4096. `argument` is the buffer's index among the problem's arguments.
  virtual std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin, size_t argument) = 0;
  // Returns the bytes of the device's own memory that buffers may take, or nothing if it uses the host's.
  [[nodiscard]] virtual std::optional<size_t> own_memory_bytes() const { return std::nullopt; }
  // Frees what the programs that it has kept for later take of that memory.
  virtual void unload_programs() {}
  // Announces the plans that are likely to follow, which may be built in one program with the next. Without a
  // list, each plan is built alone, as an application would build it.
  virtual void foresee(std::optional<std::vector<Plan>> /*upcoming*/) {  // NOLINT(*-value-param)
  }
  // Compiles the plan and checks its limits: the part of prepare() that needs no buffers and runs nothing.
  virtual Compiled compile(const Plan& plan) = 0;
  // Compiles the plan and binds its arguments. `memory` has an entry for each argument, null for one that is
  // not a buffer. The plan and the memory must outlive the result. Throws InputError if the device cannot
  // measure by the plan's method.
  virtual std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) = 0;

  // Returns the resolution of the device's timer, if it is known.
  [[nodiscard]] virtual std::optional<double> tick_ms() const { return std::nullopt; }
  // Returns the whole time of compiling a plan. `compile_ms` is what compile() gave, and `delay_ms` is how
  // much longer its first run took than its kernels did, as a driver may go on compiling then.
  virtual double whole_compile_ms(const Plan& /*plan*/, double compile_ms, double /*delay_ms*/) {
    return compile_ms;
  }
  // Returns whether the device's sensors report throttling.
  virtual bool is_throttled() { return false; }
  // Returns nothing if the device has no sensor for its clock.
  virtual std::optional<CoreClock> core_clock() { return std::nullopt; }
  // Returns the sensors' readings by name, such as clock rates and temperature.
  virtual Sizes conditions() { return {}; }
};

}  // namespace tunefarm
