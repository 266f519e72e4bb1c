#pragma once

#include "worker/runner/task_handler.h"

namespace tunefarm {

// Opens what a runner in the role of a sanitizer serves. It gives each task to the tool for its language.
std::unique_ptr<TaskHandler> open_sanitize_handler(const DeviceSpec& spec);

}  // namespace tunefarm
