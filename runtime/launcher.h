#pragma once

#include <span>

#include "runtime/chooser.h"
#include "runtime/programs.h"
#include "runtime/scratch_pool.h"

namespace tunefarm::runtime {

// A tunefarm_kernel on OpenCL: a chooser, and the OpenCL objects that its choices need. Threads may share it.
// Its methods throw Error and VariantFailure.
class Launcher {
 public:
  explicit Launcher(Chooser& chooser) : chooser_(chooser) {}

  const Decision& choose(cl_command_queue queue, std::span<const tunefarm_size> sizes);
  // The event of the last command; it may be null unless it is wanted.
  opencl::Owned<cl_event> launch(cl_command_queue handle, std::span<const tunefarm_size> sizes,
                                 std::span<const tunefarm_argument> arguments,
                                 std::span<const cl_event> waits, bool wants_event);

 private:
  // One device in one context.
  struct Site {
    explicit Site(const Queue& queue);

    opencl::Owned<cl_context> context;  // so that no other gets its address
    Programs programs;
    ScratchPool scratch;
  };
  Site& site_of(const Queue& queue);

  Chooser& chooser_;
  LastingTable<Site> sites_;
};

}  // namespace tunefarm::runtime
