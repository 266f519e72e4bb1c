#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"

namespace tunefarm {

// A user's rules for identifying devices: see docs/devices.md.
class DeviceRules {
 public:
  // Parses the text of a rules file. `file` names it in errors. Throws InputError.
  static DeviceRules parse(const std::string& text, const std::string& file);
  // Returns $TUNEFARM_DEVICE_RULES, or else tunefarm/devices.toml in the XDG config folder. Returns nothing
  // if the environment gives neither that folder nor a home.
  static std::optional<std::string> path_of_user();
  // Returns the rules in path_of_user(), which are loaded once per process. A missing default file means no
  // rules. If the file is invalid, every call throws InputError.
  static const DeviceRules& of_user();

  // Sets the fields of `device` that the first matching rule gives. `names` is a hardware::plain_name().
  void apply(const std::string& names, const DeviceReport& report, Descriptor& device) const;

 private:
  struct Rule {
    // These are shell patterns. In each list that is not empty, one pattern must match.
    std::vector<std::string> names;
    std::vector<std::string> capabilities;
    std::vector<std::string> cpuids;
    // These are the values to set. An absent one leaves the device's value as it is.
    std::optional<std::string> vendor;
    std::optional<std::string> type;
    std::optional<std::string> generation;
  };

  std::vector<Rule> rules_;
};

// Formats a CPU's family and model as in a rule's `cpuid`, such as "25-17". Stored device classes depend on
// this format too.
std::string cpuid_text(DeviceReport::Cpuid processor);

}  // namespace tunefarm
