#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "common/wire/messages.pb.h"
#include "problem/problem.h"
#include "problem/recording/recording.h"
#include "worker/device_id.h"
#include "worker/phases.h"

namespace tunefarm {

// What a runner process is started for.
enum class RunnerRole : uint8_t {
  kDevice,    // it opens the device, and performs any task
  kLister,    // it reports the back end's devices, and ends
  kCompiler,  // it performs COMPILE tasks for a compile target, without a device
};

// All that a worker or a runner needs to open a device.
struct DeviceSpec {
  DeviceId id;  // a lister's or a compiler's names only the back end
  // These two apply to a replay device: the model that the user says it is, and the fraction of the recorded
  // compile and run times for which it sleeps.
  std::string model;
  double replay_delay = 0;
  uint64_t memory_limit = 0;  // of a runner, in bytes; 0 is three quarters of the machine's memory
  std::string replay_noise;
  CodeCache cache;
  std::string reference_folder;  // shared by one device's runners while their worker lives
  RunnerRole role = RunnerRole::kDevice;
  std::string compile_target;  // of a compiler

  // Returns the command-line flags that give this spec to another process.
  [[nodiscard]] std::vector<std::string> flags() const;
};

// Returns the spec that opens this device from any process of the machine.
DeviceSpec spec_of(const FoundDevice& device);
// Returns the spec of the runners that compile ahead for it, or nothing where none can.
std::optional<DeviceSpec> compiler_spec_of(const FoundDevice& device);

wire::FromRunner::Devices::Entry to_wire(const FoundDevice& device);
FoundDevice from_wire(const wire::FromRunner::Devices::Entry& entry);

// Performs the tasks that a runner is sent.
class TaskHandler {
 public:
  virtual ~TaskHandler() = default;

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
  // Returns the parameters and sizes that a replay device's recording covers. It is empty for other devices.
  [[nodiscard]] virtual wire::Replayable replayable() const { return {}; }

 private:
  FoundDevice identity_;
};

std::unique_ptr<Device> open_simulated_device(const DeviceSpec& spec);

// Returns the class of a real device when it runs users' programs. A CPU has one, whatever its driver.
Descriptor for_commands(Descriptor device);
std::unique_ptr<Device> open_command_device(const DeviceSpec& spec);

// Returns the class of a replay device. A non-empty `model` overrides the device that the recording names.
Descriptor replay_descriptor(const RecordingFile& file, const std::string& model);
// Returns the class of a replay with added noise, whose results are kept apart from the recorded ones.
Descriptor with_noise(Descriptor replay);
std::unique_ptr<Device> open_replay_device(const DeviceSpec& spec);

}  // namespace tunefarm
