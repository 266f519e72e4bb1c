#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"

// Finds out whether a result is stale. The *_changes() functions return a line of text for each change since
// it was measured, and none if it is fresh.
namespace tunefarm {

// These report the first change in the source, the problem file, or the verification's rules or data. A
// recording has no source, so it is never stale in this way.
std::vector<std::string> source_changes(const Catalog& catalog, const Profile& profile);
std::vector<std::string> source_changes(const Catalog& catalog, const Portfolio& portfolio);
std::vector<std::string> source_changes(const Catalog& catalog, const Measurements& measured);
// Returns whether they are of the current source, built and launched as it is now, however it was verified.
bool is_of_current_code(const Catalog& catalog, const Measurements& measured);
// Reports changes in the back end, driver, model name and limits. Both devices must be of the same model.
std::vector<std::string> driver_changes(const Descriptor& then, const Descriptor& now);

// Sets `data_hashes` by assuming that the data files at each size are those of its newest winner. This serves
// until the files themselves are read.
void assume_newest_data(Catalog& catalog);

}  // namespace tunefarm
