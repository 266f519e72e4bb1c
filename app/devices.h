#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"

namespace tunefarm::app {

// This machine's devices.
struct DeviceList {
  struct Device {
    std::string id;
    Descriptor descriptor;
    std::optional<std::string> uuid;
    std::optional<std::string> cpuid;
    std::string rule;  // a device rule that matches only this device, for the user to complete
  };
  // A back end that lacks some or all of its devices.
  struct Unavailable {
    std::string backend;
    std::string reason;
  };

  std::vector<Device> devices;
  std::vector<Unavailable> unavailable;
  std::vector<std::string> simulated;
  std::optional<std::string> rules_file;
};

// Throws InputError if the user's device rules are bad.
DeviceList list_devices();

}  // namespace tunefarm::app
