#pragma once

#include "worker/sandbox/confine.h"

namespace tunefarm {

// From these versions on, Landlock also does what is otherwise left to the filter of system calls.
constexpr unsigned kLandlockWithTruncating = 3;
constexpr unsigned kLandlockWithScopes = 6;       // of signals and abstract sockets
constexpr unsigned kLandlockWithUnixSockets = 9;  // that have a path

// Has Landlock deny all other paths. It then also denies tracing any process outside, or reading its memory
// or its environment. A path that does not exist is left out.
void restrict_files(const Confinement& confinement);

}  // namespace tunefarm
