#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/expression/expression.h"

namespace tunefarm {

// A device's limits and features. Expressions see each as device.NAME.
struct DeviceLimits {
  int64_t max_group_size = 0;
  int64_t max_group_size_x = 0;
  int64_t max_group_size_y = 0;
  int64_t max_group_size_z = 0;
  int64_t local_memory = 0;  // bytes
  int64_t max_buffer = 0;    // bytes
  int64_t compute_units = 0;
  int64_t vector_width = 0;  // float32 lanes of a native vector
  int64_t has_float64 = 0;
  int64_t has_half = 0;
};

struct NamedLimit {
  const char* name;
  int64_t DeviceLimits::*member;
};
std::span<const NamedLimit> named_limits();

// The back end names of devices that are not physically present. Imported times count as real measurements;
// replayed and simulated times never answer for hardware.
inline constexpr const char* kReplayBackend = "replay";
inline constexpr const char* kImportBackend = "import";
inline constexpr const char* kSimBackend = "sim";
// The back end name of a real device on which users' own programs run.
inline constexpr const char* kCommandBackend = "command";
// The back end name of a problem that is an HLO module, which only simulated chips can tune.
inline constexpr const char* kHloBackend = "hlo";
// The suffix that marks a simulated device's name in other tuners' files, which record no back end.
inline constexpr const char* kSimulatedMark = " (simulated)";

// Increase this with any change to the times that simulated devices give, so that stored times are not mixed
// with new ones.
constexpr int kSimulationVersion = 1;

// The named figures that describe a device to the layout cost model.
using Figures = std::map<std::string, double>;

// Describes a device: its hardware, the back end and driver that run it, and its limits.
struct Descriptor {
  std::string vendor = "unknown";
  std::string type = "unknown";
  std::string generation = "unknown";
  std::string model;
  std::string backend;
  std::string driver;
  DeviceLimits limits;
  Figures figures;  // only of the simulated devices that tune layouts

  // A device that is only described, as by a flag or a recording, may lack any of these. Its fields then hold
  // the form that records and device classes have for that.
  [[nodiscard]] bool has_model() const { return !model.empty(); }
  [[nodiscard]] bool has_backend() const { return !backend.empty(); }
  [[nodiscard]] bool has_limits() const { return limits.max_group_size > 0; }

  [[nodiscard]] bool is_replay() const { return backend == kReplayBackend; }
  [[nodiscard]] bool is_simulated() const { return backend == kSimBackend; }
  // Returns "real" for hardware, or else the replay or simulator back end. Realms' results are kept apart.
  [[nodiscard]] std::string realm() const { return is_replay() || is_simulated() ? backend : "real"; }
  // Returns whether the device can run sources of the back end `language`. why_not_for() explains a refusal.
  [[nodiscard]] bool runs(const std::string& language) const;
  [[nodiscard]] std::string why_not_for(const std::string& language) const;
  // Returns a hash of the model, back end, driver and limits. Times are compared only within one class.
  [[nodiscard]] std::string device_class() const;
  // Returns a key that is equal for one model of hardware, whatever the back end and driver call it.
  [[nodiscard]] std::string model_key() const;
  // Returns a name for messages, such as "AMD EPYC (amd cpu zen3)".
  [[nodiscard]] std::string label() const;
  // Returns the device.* variables that expressions can use.
  [[nodiscard]] Scope scope() const;
};

// What a driver says of a device, before it is interpreted.
struct DeviceReport {
  struct Version {
    int major;
    int minor;
  };
  struct Cpuid {
    int family;
    int model;
  };

  std::string vendor;  // the name, as vendor ids are unreliable
  std::string name;
  std::string type;
  std::optional<std::string> board;  // AMD's product name; `name` is then the architecture
  std::optional<Version> compute_capability;
  std::optional<Cpuid> processor;  // of an x86 CPU
};

// Returns a descriptor with the vendor, type, generation and model that the report implies.
Descriptor identify(const DeviceReport& report);
// Identifies a device from its name alone, as a recording gives it. What the name leaves open is "unknown".
Descriptor identify_by_name(const std::string& name);
// Returns the device's limits. Where it reports none, the widest of any device of its kind are assumed.
DeviceLimits assumed_limits(const Descriptor& device);

}  // namespace tunefarm
