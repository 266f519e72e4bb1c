#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "common/problem/problem.h"
#include "common/recording/recording.h"
#include "common/wire/messages.pb.h"
#include "worker/phases.h"

namespace tunefarm {

// A --device argument.
struct DeviceName {
  std::string backend;
  std::optional<size_t> index;
  std::string path;  // of a recording

  // Throws InputError.
  static DeviceName parse(const std::string& text);
};

// All that a worker or a runner needs to open a device.
struct DeviceSpec {
  std::string id;
  // Of a replay device: the model that the user says it is, and the share of the recorded delays that it
  // takes.
  std::string model;
  double replay_delay = 0;
  uint64_t memory_limit = 0;  // of a runner, in bytes; 0 is three quarters of the machine's memory

  [[nodiscard]] std::vector<std::string> flags() const;
};

// What a runner measures on. Only runners may open one: drivers take over signals, and crash.
class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const Descriptor& descriptor() const = 0;
  [[nodiscard]] virtual wire::Replayable replayable() const { return {}; }
  // Throws InputError where the problem is at fault.
  virtual wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                               PhaseReporter& phases) = 0;
};

struct FoundDevice {
  std::string id;  // "opencl:0"
  Descriptor descriptor;
};

// Both throw std::runtime_error with the reason where there is none.
std::vector<FoundDevice> find_opencl_devices();
std::unique_ptr<Device> open_opencl_device(size_t index);

Descriptor replay_descriptor(const RecordingFile& file, const std::string& model);
std::unique_ptr<Device> open_replay_device(const DeviceSpec& spec);

}  // namespace tunefarm
