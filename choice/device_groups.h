#pragma once

#include <string>
#include <vector>

#include "choice/chain.h"

// A match divides devices into groups: the models, the generations, the vendors, the types, or one group of
// all. A group is described by the names that its devices share, and its other names are left unknown.
namespace tunefarm {

// Returns whether two devices are of one generation, vendor or type. Inquiry::is_same_model() compares
// models.
bool are_in_one_group(const Descriptor& one, const Descriptor& other, Match match);

// Returns the name of the device's generation, vendor or type, such as "nvidia ampere gpu".
std::string group_name(const Descriptor& device, Match match);

// Returns the groups of hardware that the catalog knows of, each once, in the order of its records.
std::vector<Descriptor> known_groups(const Catalog& catalog, Match match);

}  // namespace tunefarm
