#pragma once

#include <memory>

#include "backends/accelerator.h"
#include "worker/runner/task_handler.h"

namespace tunefarm {

// Opens a device that really compiles, verifies and times kernels, through any back end.
std::unique_ptr<Device> open_kernel_device(const DeviceSpec& spec);

// Returns the plan that a COMPILE task asks for.
Plan plan_to_compile(const Problem& problem, const wire::Task& task);

}  // namespace tunefarm
