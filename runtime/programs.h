#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "backends/opencl/opencl.h"

namespace tunefarm::runtime {

// A built OpenCL program and its kernels, or the reason why it does not build.
struct Program {
  std::mutex mutex;  // guards the rest; held from setting a kernel's arguments until it is enqueued
  opencl::Owned<cl_program> built;
  std::optional<Outcome> failure;
  std::map<size_t, opencl::Owned<cl_kernel>> kernels;  // by BoundLaunch::index
};

// A cache of the programs that were built for one device in one context. Threads may share it.
class Programs {
 public:
  Programs(cl_context context, cl_device_id device) : context_(context), device_(device) {}

  // Returns the program for `key`, which is the plan's program_key(). It is built at most once, and meanwhile
  // only threads that need the same program wait. Throws VariantFailure if it does not build. That failure is
  // cached and thrown again, unless it is due to the machine's state.
  Program& get(const std::string& key, const Plan& plan);

 private:
  cl_context context_;
  cl_device_id device_;
  std::mutex mutex_;
  std::map<std::string, Program> by_key_;
};

}  // namespace tunefarm::runtime
