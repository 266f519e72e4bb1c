#pragma once

#include "worker/runner/task_handler.h"

namespace tunefarm::tensors {

// Returns what compiles Triton kernels into Triton's cache, with no GPU, for a device of this architecture.
std::unique_ptr<TaskHandler> open_compiler(std::optional<std::string> architecture);

}  // namespace tunefarm::tensors
