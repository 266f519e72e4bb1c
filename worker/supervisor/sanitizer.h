#pragma once

#include "worker/supervisor/executor.h"

namespace tunefarm {

// Performs a device's SANITIZE tasks in a runner of their own, which it keeps for a while after each.
// Whatever goes wrong with that runner is held against neither the variant nor the worker: the answer is then
// that no sanitizer has run. The methods are those of an Executor.
class Sanitizer {
 public:
  Sanitizer(DeviceSpec spec, std::filesystem::path data_dir, wire::Device device, DeviceLock lock);

  [[nodiscard]] bool is_busy() const { return is_busy_; }
  [[nodiscard]] int fd() const { return executor_ ? executor_->fd() : -1; }
  [[nodiscard]] double due_at() const;

  void start(wire::Task task, std::shared_ptr<const wire::Problem> problem);
  std::optional<wire::Answer> poll();

 private:
  std::optional<wire::Answer> poll_runner();

  DeviceSpec spec_;
  std::filesystem::path data_dir_;
  wire::Device device_;
  DeviceLock lock_;
  std::optional<Executor> executor_;
  std::optional<std::string> failure_to_start_;
  bool is_busy_ = false;
  double answered_at_ = 0;
};

}  // namespace tunefarm
