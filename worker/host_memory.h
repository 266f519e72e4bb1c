#pragma once

#include <cstddef>

// How the runners that compute on one machine's CPU share its memory.
namespace tunefarm {

// A workload takes about this many times its buffers, with its expected outputs for two sets of inputs.
constexpr size_t kCopiesOfAWorkload = 2;
// A runner that takes turns with others keeps at most this much from one task to the next. It runs a larger
// workload only while it has the CPU to itself, so a machine holds few of those, however many runners it has.
constexpr size_t kBytesAmongOthers = size_t{512} << 20;
// A `tune` starts only as many runners as can hold its workloads in this much.
constexpr size_t kBytesOfAllRunners = 2 * kBytesAmongOthers;

}  // namespace tunefarm
