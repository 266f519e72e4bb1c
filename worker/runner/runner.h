#pragma once

namespace tunefarm {

// The main function of a runner: the disposable process in which drivers and kernels run. It speaks to its
// supervisor on kChannelFd, whose first message says what it is for.
int run_runner();

}  // namespace tunefarm
