#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/architecture.h"
#include "common/descriptor.h"
#include "common/wire/messages.pb.h"
#include "problem/problem.h"
#include "problem/recording/recording.h"
#include "worker/phases.h"

namespace tunefarm {

inline constexpr std::array kRealBackends{"opencl", cuda::kBackend};

// A --device argument.
struct DeviceName {
  std::string backend;
  std::optional<size_t> index;
  // A file, a simulated device's name, the beginning of a GPU's UUID, or where commands run.
  std::string path;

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
  std::string replay_noise;
  std::string cache_parent;      // the data folder, where compiled code is kept; empty for none
  std::string reference_folder;  // that the runners of one device share, for as long as their worker lives

  [[nodiscard]] std::vector<std::string> flags() const;
  // Empty where nothing is kept.
  [[nodiscard]] std::string binary_folder(const std::string& kind) const {
    return cache_parent.empty() ? "" : cache_parent + "/binaries/" + kind;
  }
  [[nodiscard]] std::string cubin_folder() const {
    return cache_parent.empty() ? "" : cache_parent + "/cubins";
  }
};

struct FoundDevice {
  std::string id;  // "opencl:0"
  Descriptor descriptor;
  std::string uuid;       // of a CUDA device
  std::string compiler;   // the id of a runner that compiles ahead for it, if one can
  std::string lock_name;  // for a DeviceLock

  // The same device for any process of this machine, whatever comes and goes.
  [[nodiscard]] std::string lasting_id() const { return uuid.empty() ? id : descriptor.backend + ":" + uuid; }
};

// The devices of one back end.
struct Inventory {
  std::vector<FoundDevice> devices;
  std::string trouble;  // why there are none, or one is left out
};

// What a runner measures on. Only runners may open one: drivers take over signals, and crash.
class Device {
 public:
  explicit Device(FoundDevice identity) : identity_(std::move(identity)) {}
  virtual ~Device() = default;

  [[nodiscard]] const FoundDevice& identity() const { return identity_; }
  [[nodiscard]] virtual wire::Replayable replayable() const { return {}; }
  // Throws InputError where the problem is at fault.
  virtual wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                               PhaseReporter& phases) = 0;
  // No task has come for a while, so what it keeps for the next one may be in others' way.
  virtual void rest() {}

 private:
  FoundDevice identity_;
};

// These throw std::runtime_error with the reason where a driver is missing or fails.
Inventory find_opencl_devices();
std::unique_ptr<Device> open_opencl_device(const DeviceSpec& spec);
Inventory find_cuda_devices();
std::unique_ptr<Device> open_cuda_device(const DeviceSpec& spec);

// The ids of runners that have no device: one lists a back end's, and one performs only COMPILE tasks.
inline constexpr std::string_view kListerPrefix = "list:";
inline constexpr std::string_view kCompilerPrefix = "nvrtc:";
std::string compiler_id(const cuda::Target& target);
std::unique_ptr<Device> open_compiler(const DeviceSpec& spec);

std::unique_ptr<Device> open_simulated_device(const DeviceSpec& spec);

// The class of a real device when it runs users' programs. There is one for a processor, whatever its driver.
Descriptor for_commands(Descriptor device);
std::unique_ptr<Device> open_command_device(const DeviceSpec& spec);

Descriptor replay_descriptor(const RecordingFile& file, const std::string& model);
// Its results are kept apart from the recorded ones.
Descriptor with_noise(Descriptor replay);
std::unique_ptr<Device> open_replay_device(const DeviceSpec& spec);

}  // namespace tunefarm
