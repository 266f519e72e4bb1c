#pragma once

#include <map>
#include <string>
#include <vector>

#include "coordinator/context.h"

// A configuration that is wrong at one size must not win at another; see WrongResults for the rule.
namespace tunefarm {

// Maps the config_key() of each wrong configuration to the reason.
using Exclusions = std::map<std::string, std::string>;

// If any of a campaign's finalists on a device are known to be wrong, returns them with all others that the
// campaign has found wrong there. Otherwise it returns no exclusions, and replaces the device's stored
// winners at other sizes that are now known to be wrong.
Exclusions apply_wrong_results(const std::string& campaign, const Problem& problem, const Descriptor& device,
                               const std::vector<Config>& finalists, Context& context);

// Returns, by size, the configurations that only other campaigns have found wrong on this device class. A
// campaign that measures everything anew checks these again, as nothing else would clear one that is not a
// finalist at that size.
std::map<Sizes, std::vector<Config>> wrong_by_other_campaigns(const std::string& campaign,
                                                              const Problem& problem,
                                                              const Descriptor& device, StoreReader& store);

}  // namespace tunefarm
