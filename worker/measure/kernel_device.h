#pragma once

#include <memory>

#include "backends/accelerator.h"
#include "worker/device.h"
#include "worker/device_lock.h"

namespace tunefarm {

// A device that really compiles, verifies and times kernels, through any driver API.
std::unique_ptr<Device> make_kernel_device(std::unique_ptr<Accelerator> accelerator, FoundDevice identity,
                                           DeviceLock lock, const DeviceSpec& spec);

// Of a COMPILE task.
Plan plan_to_compile(const Problem& problem, const wire::Task& task);

}  // namespace tunefarm
