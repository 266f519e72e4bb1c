#pragma once

#include <sched.h>

#include <cstddef>
#include <vector>

namespace tunefarm {

// Pins a CPU driver's threads to separate cores, within those that each was allowed. On a mostly idle
// machine, Linux may otherwise wake them on one core, launch after launch, which doubles a short kernel's
// time.
class DriverThreads {
 public:
  // Manages all of the process's threads but the caller. `count` is how many the driver has started in a row;
  // with 0, no thread is managed.
  explicit DriverThreads(size_t count);
  DriverThreads(const DriverThreads&) = delete;
  DriverThreads& operator=(const DriverThreads&) = delete;
  ~DriverThreads() { keep_apart(false); }

  // Pins the threads, or restores their original affinity.
  void keep_apart(bool apart);

 private:
  struct Thread {
    pid_t id = 0;
    cpu_set_t allowed{};
    cpu_set_t share{};
  };

  std::vector<Thread> threads_;
  bool are_apart_ = false;
};

}  // namespace tunefarm
