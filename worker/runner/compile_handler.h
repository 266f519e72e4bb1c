#pragma once

#include <memory>

#include "worker/runner/task_handler.h"

namespace tunefarm {

// Opens what a runner in the role of a compiler serves. It compiles ahead of a device, or for `check`.
std::unique_ptr<TaskHandler> open_compile_handler(const DeviceSpec& spec);

}  // namespace tunefarm
