#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/expression/expression.h"

namespace tunefarm {

// What a device can take. Expressions see each as device.NAME.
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

// The back ends of devices that are not at hand. Imported times are real; replayed and simulated ones answer
// for no hardware.
inline constexpr const char* kReplayBackend = "replay";
inline constexpr const char* kImportBackend = "import";
inline constexpr const char* kSimBackend = "sim";
// Of a real device on which users' own programs run.
inline constexpr const char* kCommandBackend = "command";
// Of a problem that is an HLO module, which only simulated chips can tune.
inline constexpr const char* kHloBackend = "hlo";
// Ends its name in other tuners' files, which have no back end.
inline constexpr const char* kSimulatedMark = " (simulated)";

// Raise it with any change to the times that a simulated device gives, so that stored ones are not mixed with
// new ones.
constexpr int kSimulationVersion = 1;

// What the cost model of layouts knows of a device, by name.
using Figures = std::map<std::string, double>;

struct Descriptor {
  std::string vendor = "unknown";
  std::string type = "unknown";
  std::string generation = "unknown";
  std::string model;
  std::string backend;
  std::string driver;
  DeviceLimits limits;
  Figures figures;  // only of the simulated devices that tune layouts

  [[nodiscard]] bool is_replay() const { return backend == kReplayBackend; }
  [[nodiscard]] bool is_simulated() const { return backend == kSimBackend; }
  // "real", or the back end whose results are kept apart from those.
  [[nodiscard]] std::string realm() const { return is_replay() || is_simulated() ? backend : "real"; }
  // Whether it takes the sources of a back end, and why not.
  [[nodiscard]] bool runs(const std::string& language) const;
  [[nodiscard]] std::string why_not_for(const std::string& language) const;
  // Times are only compared between devices for which this is equal.
  [[nodiscard]] std::string device_class() const;
  // Equal for one model of hardware, whatever the back end and driver call it.
  [[nodiscard]] std::string model_key() const;
  // "AMD EPYC (amd cpu zen3)"
  [[nodiscard]] std::string label() const;
  // The device.* names.
  [[nodiscard]] Scope scope() const;
};

// What a driver says of a device, before it is interpreted.
struct DeviceReport {
  struct Version {
    int major;
    int minor;
  };
  struct Processor {
    int family;
    int model;
  };

  std::string vendor;  // the name: vendor ids can lie
  std::string name;
  std::string type;
  std::string board;  // AMD's product name; `name` is then the architecture
  std::optional<Version> compute_capability;
  std::optional<Processor> processor;  // of an x86 CPU
};

// Fills vendor, type, generation and model.
Descriptor identify(const DeviceReport& report);
// The same from a name alone, as a recording gives it. What the name leaves open is "unknown".
Descriptor identify_by_name(const std::string& name);
// For a device that tells no limits: the widest that any of its kind has. Limits that it does tell stay.
DeviceLimits assumed_limits(const Descriptor& device);

}  // namespace tunefarm
