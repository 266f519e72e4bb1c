#pragma once

#include <map>
#include <string>
#include <vector>

#include "coordinator/context.h"

// A configuration that is wrong at one size is no winner at another; see WrongResults for the rule.
namespace tunefarm {

// Why each configuration is wrong, by config_key().
using Exclusions = std::map<std::string, std::string>;

// Where some of a campaign's finalists on a device are known to be wrong, returns those, with all others that
// the campaign has found wrong there. Otherwise it returns nothing, and replaces the device's stored winners
// at other sizes that are now known to be wrong.
Exclusions apply_wrong_results(const std::string& campaign, const Problem& problem, const Descriptor& device,
                               const std::vector<Config>& finalists, Context& context);

// At each size, what is known to be wrong on this device class although the campaign has not found it so. A
// campaign that measures everything anew checks these again, as nothing else would clear one that is no
// finalist there.
std::map<Sizes, std::vector<Config>> wrong_by_other_campaigns(const std::string& campaign,
                                                              const Problem& problem,
                                                              const Descriptor& device, StoreReader& store);

}  // namespace tunefarm
