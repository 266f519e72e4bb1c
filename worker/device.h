#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "common/wire/messages.pb.h"
#include "problem/recording/recording_set.h"
#include "worker/device_id.h"
#include "worker/sandbox/sandbox.h"

namespace tunefarm {

// What a runner process is started for.
enum class RunnerRole : uint8_t {
  kDevice,     // it opens the device, and performs any task
  kLister,     // it reports the back end's devices, and ends
  kCompiler,   // it performs COMPILE tasks for a compile target, without a device
  kSanitizer,  // it performs SANITIZE tasks for the device that each describes, without opening it
};

// How a replay device answers.
struct ReplayOptions {
  std::optional<std::string> model;  // the device that the user says it is, in place of the recording's
  double delay = 0;                  // the fraction of the recorded compile and run times for which it sleeps
  std::optional<std::string> noise;  // the settings of a Noise

  bool operator==(const ReplayOptions&) const = default;
};

// A physical device that is not the host's CPU. All back ends that drive it give it one name.
struct Card {
  std::string name;  // of its locks
  CardMode mode = CardMode::kDefault;

  bool operator==(const Card&) const = default;
};

// All that a runner needs to open a device. What is sent of it names no lock, cache or data folder.
struct DeviceSpec {
  DeviceId id;  // a lister's or a compiler's names only the back end, unless that is a replay
  RunnerRole role = RunnerRole::kDevice;
  std::optional<std::string> compile_target;  // of a compiler
  ReplayOptions replay;
  std::optional<uint64_t> memory_limit_bytes;  // of a runner; by default, three quarters of the machine's
  // The supervisor confines its runners by this. Without one they have their user's rights.
  std::optional<Sandbox> sandbox;
  // The supervisor claims this before it starts a device's runner.
  std::optional<Card> card;
  std::optional<std::string>
      stable_name;  // as in FoundDevice; a runner opens its device by this, not by `id`

  [[nodiscard]] bool has_card_in(CardMode mode) const { return card && card->mode == mode; }

  bool operator==(const DeviceSpec&) const = default;
  // Returns the flags that make a `worker` command serve this device.
  [[nodiscard]] std::vector<std::string> flags() const;
};

wire::ToRunner::Setup to_wire(const DeviceSpec& spec);
DeviceSpec from_wire(const wire::ToRunner::Setup& setup);

// Returns the spec that opens this device from any process of the machine.
DeviceSpec spec_of(const FoundDevice& device);
// Returns the spec of the runners that compile ahead for it, or nothing where none can.
std::optional<DeviceSpec> compiler_spec_of(const FoundDevice& device);

wire::FromRunner::Devices::Entry to_wire(const FoundDevice& device);
FoundDevice from_wire(const wire::FromRunner::Devices::Entry& entry);

// Returns the class of a real device when it runs users' programs. A CPU has one, whatever its driver.
Descriptor for_commands(Descriptor device);
// Returns the class of a replay device. A `model` overrides the device that the recording names.
Descriptor replay_descriptor(const RecordingSet& recordings, const std::optional<std::string>& model);
// Returns the class of a replay with added noise, whose results are kept apart from the recorded ones.
Descriptor with_noise(Descriptor replay);

}  // namespace tunefarm
