#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/descriptor.h"
#include "common/hardware/rules.h"

// Device identification beyond that in common/descriptor.h. These functions are thread-safe. Those that use
// the user's rules throw InputError if that file is invalid, as identify() and identify_by_name() do.
namespace tunefarm {

// Extra facts that some drivers report, for devices whose name says too little.
struct DeviceDetails {
  std::string version;             // the OpenCL version string
  std::optional<uint32_t> pci_id;  // the PCI device id of an Intel GPU
};

// Identifies a device by the built-in rules, and then by `rules`, which override them.
Descriptor identify(const DeviceReport& report, const DeviceDetails& details,
                    const DeviceRules& rules = DeviceRules::of_user());

// Returns a vendor's canonical name, such as "nvidia" for "NVIDIA Corporation".
std::string vendor_called(const std::string& name);
// Returns a device type in lower case. Throws InputError for one that no device has.
std::string type_called(const std::string& name);

// Applies the current rules to a stored descriptor. The built-in rules apply only if its generation is
// unknown, and the user's rules always do. Its device class does not change.
Descriptor reidentified(Descriptor stored, const DeviceRules& rules = DeviceRules::of_user());

// Returns true if the model keys are equal and no vendor, type or generation that is known for both differs.
// The key alone is not enough: "AMD Radeon Graphics" or a cloud's "AMD EPYC" names several generations.
bool may_be_same_model(const Descriptor& a, const Descriptor& b);

}  // namespace tunefarm
