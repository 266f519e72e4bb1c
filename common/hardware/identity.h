#pragma once

#include <cstdint>
#include <string>

#include "common/descriptor.h"
#include "common/hardware/rules.h"

// Identifying devices, beyond common/descriptor.h. Any thread may call these. With the user's rules, they
// throw InputError where that file has a mistake, as identify() and identify_by_name() do.
namespace tunefarm {

// What some drivers tell of a device whose name says too little.
struct DeviceDetails {
  std::string version;  // of OpenCL
  uint32_t pci_id = 0;  // of an Intel GPU
};

Descriptor identify(const DeviceReport& report, const DeviceDetails& details,
                    const DeviceRules& rules = DeviceRules::of_user());

// A stored descriptor as today's rules see it: the built-in ones settle an unknown generation, and the user's
// overrule any. Its device class stays.
Descriptor reidentified(Descriptor stored, const DeviceRules& rules = DeviceRules::of_user());

// Equal model keys, and no vendor, type or generation that is known for both and differs: a name such as
// "AMD Radeon Graphics" or a cloud's "AMD EPYC" stands for several generations.
bool may_be_same_model(const Descriptor& a, const Descriptor& b);

}  // namespace tunefarm
