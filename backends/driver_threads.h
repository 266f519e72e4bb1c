#pragma once

#include <sched.h>

#include <cstddef>
#include <vector>

namespace tunefarm {

// On a machine that is mostly idle, Linux may wake a CPU driver's threads on one core, launch after launch,
// which doubles a short kernel's time. This keeps them apart, within the cores that each was allowed.
class DriverThreads {
 public:
  // Takes all of the process's threads but the caller. The driver has started `count` of them in a row;
  // with 0, it takes none.
  explicit DriverThreads(size_t count);
  DriverThreads(const DriverThreads&) = delete;
  DriverThreads& operator=(const DriverThreads&) = delete;
  ~DriverThreads() { keep_apart(false); }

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
