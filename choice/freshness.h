#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"

// What has changed since something was measured, each in a line; nothing where it is fresh.
namespace tunefarm {

// A recording has no source to differ in.
std::vector<std::string> source_changes(const Catalog& catalog, const Profile& profile);
std::vector<std::string> source_changes(const Catalog& catalog, const Portfolio& portfolio);
std::vector<std::string> source_changes(const Catalog& catalog, const Measurements& measured);
// Both are of one model.
std::vector<std::string> driver_changes(const Descriptor& then, const Descriptor& now);

// Takes the data files of the newest winner at each size for today's, until the files themselves tell more.
void assume_newest_data(Catalog& catalog);

}  // namespace tunefarm
