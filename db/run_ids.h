#pragma once

#include <string>
#include <vector>

#include "common/value.h"
#include "common/wire/records.pb.h"

namespace tunefarm {

// The runs that a campaign may have on one device class at one size, in their order.
enum class RunKind : uint8_t {
  kRecheck,  // measures the stored leaders again
  kSearch,
  kReview,       // races the leaders against the stored winner and the other sizes' leaders
  kCrossDevice,  // measures the leaders of other device classes
};

// Returns a run's id, CAMPAIGN:HASH. Ids are stored, so the way they are computed must never change.
std::string run_id(const std::string& campaign, const std::string& device_class, const Sizes& sizes,
                   RunKind kind);
// Returns the id of the run of that kind which has the same campaign, device class and size as `run`.
std::string sibling_id(const wire::Run& run, RunKind kind);

// Returns, of a campaign's runs, the main one for each device class and size: the search, or the recheck if
// no search followed it.
std::vector<wire::Run> main_runs(std::vector<wire::Run> runs);

}  // namespace tunefarm
