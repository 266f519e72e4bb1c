#pragma once

#include <span>

#include "backends/cuda/cubin.h"
#include "backends/cuda/driver.h"

// Everything here needs its context to be current, and throws VariantFailure.
namespace tunefarm::cuda {

// The value of one of a plan's arguments in a call: a buffer's address, or a scalar.
struct Binding {
  Address buffer = 0;
  WideNumber scalar = 0;
};

// A launch with all its arguments.
struct Call {
  const std::string* name;
  Function function;
  LaunchShape shape;
  ClusterAttribute cluster;
  std::vector<std::string> parameters;

  void enqueue(Stream stream) const;
};

// A cubin that is loaded into a context. Threads may share it.
class Program {
 public:
  Program(std::shared_ptr<const Cubin> cubin, const DeviceLimits& limits);

  [[nodiscard]] const Cubin& cubin() const { return *cubin_; }
  // Checks the limits that only the driver knows, for a plan that has passed check_fit().
  void check_limits(const Plan& plan) const;

  // Returns a call for each launch. `bindings` is indexed like the plan's arguments. The plan must outlive
  // the calls.
  [[nodiscard]] std::vector<Call> bind(const Plan& plan, std::span<const Binding> bindings) const;
  // Enqueues the copies of arguments into the kernels' __constant__ variables.
  void set_constants(const Plan& plan, std::span<const Binding> bindings, Stream stream) const;

 private:
  [[nodiscard]] Call call_of(const Plan& plan, const BoundLaunch& launch) const;

  std::shared_ptr<const Cubin> cubin_;
  Owned<Module> module_;
  std::map<std::string, Function> functions_;
  std::map<std::string, Address> constants_;
};

}  // namespace tunefarm::cuda
