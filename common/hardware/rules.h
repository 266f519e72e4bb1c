#pragma once

#include <string>
#include <vector>

#include "common/descriptor.h"

namespace tunefarm {

// A user's rules for identifying devices: see docs/devices.md.
class DeviceRules {
 public:
  // Throws InputError.
  static DeviceRules parse(const std::string& text, const std::string& file);
  // $TUNEFARM_DEVICE_RULES, or tunefarm/devices.toml in the XDG config folder; empty where there is no home.
  static std::string path_of_user();
  // Of that file, which is read once in a process. Throws InputError, on every call.
  static const DeviceRules& of_user();

  // Sets what the first matching rule says. `names` is a hardware::plain_name().
  void apply(const std::string& names, const DeviceReport& report, Descriptor& device) const;

 private:
  struct Rule {
    // Shell patterns. One of each list that is not empty must match.
    std::vector<std::string> names;
    std::vector<std::string> capabilities;
    std::vector<std::string> cpuids;
    // Empty where the rule does not say.
    std::string vendor;
    std::string type;
    std::string generation;
  };

  std::vector<Rule> rules_;
};

// As a rule's `cpuid` gives it: "25-17". Stored device classes depend on it too.
std::string cpuid_text(DeviceReport::Processor processor);

}  // namespace tunefarm
