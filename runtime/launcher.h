#pragma once

#include <span>

#include "runtime/chooser.h"
#include "runtime/programs.h"
#include "runtime/scratch_pool.h"

namespace tunefarm::runtime {

// The OpenCL part of a tunefarm_kernel: a chooser, and the OpenCL objects that its choices need. Threads may
// share it. Its methods throw Error and VariantFailure.
class Launcher {
 public:
  explicit Launcher(Chooser& chooser) : chooser_(chooser) {}

  // Returns the decision for the queue's device at these sizes. The first call builds the variant.
  const Decision& choose(cl_command_queue queue, std::span<const tunefarm_size> sizes);
  // Enqueues the chosen variant's launches to run after `waits`, and returns the event of the last command.
  // That event may be null unless `wants_event` is set.
  opencl::Owned<cl_event> launch(cl_command_queue handle, std::span<const tunefarm_size> sizes,
                                 std::span<const tunefarm_argument> arguments,
                                 std::span<const cl_event> waits, bool wants_event);

 private:
  // The programs and scratch buffers of one device in one context.
  struct ContextState {
    explicit ContextState(const Queue& queue);

    opencl::Owned<cl_context> context;  // retained, so that no other context gets its address
    Programs programs;
    ScratchPool scratch;
  };
  ContextState& state_of(const Queue& queue);

  Chooser& chooser_;
  InsertOnlyMap<ContextState> states_;
};

}  // namespace tunefarm::runtime
