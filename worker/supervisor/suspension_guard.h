#pragma once

namespace tunefarm {

// While any of these exists, Ctrl-Z waits, and the process stops when the last one is destroyed. A process
// that stopped with a device's lock would hold up every other on the machine.
class SuspensionGuard {
 public:
  // Where a stop is waiting for other guards, this waits until the process has been stopped and continued.
  SuspensionGuard();
  ~SuspensionGuard();
  SuspensionGuard(const SuspensionGuard&) = delete;
  SuspensionGuard& operator=(const SuspensionGuard&) = delete;
};

}  // namespace tunefarm
