#pragma once

#include <string>

namespace tunefarm {

// The main function of a runner: the disposable process in which drivers and kernels run. It speaks to its
// parent on kChannelFd. With no device it lists this machine's devices and ends.
int run_runner(const std::string& device_id, const std::string& scratch_folder);

}  // namespace tunefarm
