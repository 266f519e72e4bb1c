#pragma once

#include <cstdint>

namespace tunefarm {

// While any of these exists, Ctrl-Z waits, and the process stops when the last one is destroyed. A process
// that stopped with a device's lock would hold up every other on the machine.
class SuspensionGuard {
 public:
  enum class Span : uint8_t {
    kOneUse,
    kManyTasks,  // Its owner ends it after the task in which is_awaited() becomes true.
  };

  // Returns whether Ctrl-Z is waiting for the guards.
  static bool is_awaited();

  // Where a stop is waiting for other guards, this waits until the process has been stopped and continued.
  // One for a single use does not wait for those of many tasks, as their last task may need it.
  explicit SuspensionGuard(Span span = Span::kOneUse);
  ~SuspensionGuard();
  SuspensionGuard(const SuspensionGuard&) = delete;
  SuspensionGuard& operator=(const SuspensionGuard&) = delete;

 private:
  Span span_;
};

}  // namespace tunefarm
