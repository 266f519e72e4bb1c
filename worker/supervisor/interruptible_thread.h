#pragma once

#include <functional>
#include <future>
#include <thread>

namespace tunefarm {

// A thread that can be stopped while it waits in a system call such as flock(2), which has no time limit and
// cannot be polled.
class InterruptibleThread {
 public:
  // Runs `work`, which must not throw. It must return once a call fails with EINTR and its token is set.
  explicit InterruptibleThread(std::function<void(const std::stop_token&)> work);
  InterruptibleThread(const InterruptibleThread&) = delete;
  InterruptibleThread& operator=(const InterruptibleThread&) = delete;
  // Requests a stop, and interrupts the thread's system calls until it has ended.
  ~InterruptibleThread();

 private:
  std::promise<void> ended_;
  std::jthread thread_;
};

}  // namespace tunefarm
