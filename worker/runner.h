#pragma once

#include <string>

#include "worker/device.h"

namespace tunefarm {

// The main function of a runner: the disposable process in which drivers and kernels run. It speaks to its
// parent on kChannelFd. The spec's role says what it does.
int run_runner(const DeviceSpec& spec, const std::string& scratch_folder);

}  // namespace tunefarm
