#pragma once

#include "worker/runner/devices/tensors/session.h"

namespace tunefarm::tensors {

// Performs one task on a Triton kernel or a PyTorch callable, in the same measuring loop as other kernels.
// Throws InputError if the problem is at fault.
wire::Answer perform_tensor_task(TensorSession& session, const Descriptor& device, const wire::Task& task,
                                 PhaseReporter& phases);

}  // namespace tunefarm::tensors
