#pragma once

#include <memory>

#include "problem/problem.h"
#include "worker/device.h"
#include "worker/phases.h"

namespace tunefarm {

// Performs the tasks that a runner is sent.
class TaskHandler {
 public:
  virtual ~TaskHandler() = default;

  // Returns whether its tasks need their problem. If not, none is loaded, and perform() is given null.
  [[nodiscard]] virtual bool needs_problem() const { return true; }
  // Performs one task and returns its answer. Throws InputError if the problem is at fault.
  virtual wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                               PhaseReporter& phases) = 0;
  // Releases what is kept for the next task, as it may be in other processes' way. The runner calls this when
  // no task has come for a while.
  virtual void rest() {}
};

// A device that a runner measures on. Only runners may open one, because drivers take over signals, and
// crash.
class Device : public TaskHandler {
 public:
  explicit Device(FoundDevice identity) : identity_(std::move(identity)) {}

  [[nodiscard]] const FoundDevice& identity() const { return identity_; }
  // Returns the parameters and sizes that a replay device's recordings cover. It is empty for other devices.
  [[nodiscard]] virtual wire::Replayable replayable() const { return {}; }

 private:
  FoundDevice identity_;
};

std::unique_ptr<Device> open_simulated_device(const DeviceSpec& spec);
std::unique_ptr<Device> open_command_device(const DeviceSpec& spec, PhaseReporter& phases);
std::unique_ptr<Device> open_replay_device(const DeviceSpec& spec);

}  // namespace tunefarm
