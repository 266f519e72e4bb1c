#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tunefarm::app {

enum class DeviceFileFormat : uint8_t { kToml, kAccelSim };

struct DeviceFileOptions {
  std::vector<std::string> sources;
  std::optional<std::string> model;
  DeviceFileFormat format = DeviceFileFormat::kToml;
};

// Returns the contents of a simulated device's file. The source is one of ours, or Accel-Sim's files.
std::string device_file_of(const DeviceFileOptions& options);

}  // namespace tunefarm::app
