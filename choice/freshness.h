#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"

// What has changed since something was measured, each in a line; nothing where it is fresh.
namespace tunefarm {

// A recording has no source to differ in.
std::vector<std::string> source_changes(const Catalog& catalog, const std::string& source_hash,
                                        const std::string& recipe_hash);
// Both are of one model.
std::vector<std::string> driver_changes(const Descriptor& then, const Descriptor& now);

}  // namespace tunefarm
