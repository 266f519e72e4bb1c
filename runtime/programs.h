#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "backends/opencl/opencl.h"

namespace tunefarm::runtime {

struct Program {
  std::mutex mutex;  // guards the rest, and so the kernels' arguments until they are enqueued
  opencl::Owned<cl_program> built;
  std::optional<Outcome> failure;
  std::map<size_t, opencl::Owned<cl_kernel>> kernels;  // by BoundLaunch::index
};

// What was built for one device in one context. Threads may share it.
class Programs {
 public:
  Programs(cl_context context, cl_device_id device) : context_(context), device_(device) {}

  // Builds at most once for a key, which is the plan's program_key(); meanwhile only threads that need the
  // same program wait. Throws VariantFailure, each time, where it does not build.
  Program& get(const std::string& key, const Plan& plan);

 private:
  cl_context context_;
  cl_device_id device_;
  std::mutex mutex_;
  std::map<std::string, Program> by_key_;
};

}  // namespace tunefarm::runtime
