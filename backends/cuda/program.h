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

// Returns the bytes that pass one of a plan's arguments as a kernel's parameter.
std::string bytes_of(const Plan& plan, size_t index, std::span<const Binding> bindings);

// A launch with all its arguments.
struct Call {
  const std::string* name;
  Function function;
  LaunchShape shape;
  ClusterAttribute cluster;
  std::vector<std::string> parameters;

  void enqueue(Stream stream) const;
  // Enqueues it with other values than `parameters`.
  void enqueue(Stream stream, void** values) const;
};

// A cubin that is loaded into a context. Threads may share it.
class Program {
 public:
  Program(std::shared_ptr<const Cubin> cubin, const DeviceLimits& limits);

  [[nodiscard]] const Cubin& cubin() const { return *cubin_; }
  // Loads the cubin once more. The new program has constants and variables of its own.
  [[nodiscard]] Program twin(const DeviceLimits& limits) const { return {cubin_, limits}; }
  // Checks the limits that only the driver knows, for a plan that has passed check_fit().
  void check_limits(const Plan& plan) const;

  // Returns a call for each launch. `bindings` is indexed like the plan's arguments. The plan must outlive
  // the calls.
  [[nodiscard]] std::vector<Call> bind(const Plan& plan, std::span<const Binding> bindings) const;
  // Returns a launch's call without its parameters.
  [[nodiscard]] Call call_of(const Plan& plan, const BoundLaunch& launch) const;
  // Enqueues the copies of arguments into the kernels' __constant__ variables. Those from the host go to
  // `host_stream`, if that is given.
  void set_constants(const Plan& plan, std::span<const Binding> bindings, Stream stream,
                     std::optional<Stream> host_stream = std::nullopt) const;

 private:
  std::shared_ptr<const Cubin> cubin_;
  Owned<Module> module_;
  std::map<std::string, Function> functions_;
  std::map<std::string, Address> constants_;
};

}  // namespace tunefarm::cuda
