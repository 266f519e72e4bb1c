#pragma once

#include <string>
#include <vector>

#include "common/value.h"
#include "common/wire/records.pb.h"

namespace tunefarm {

// The runs that a campaign may have on one device class at one size, in their order.
enum class RunKind : uint8_t {
  kRecheck,  // the stored leaders again
  kSearch,
  kReview,       // the leaders against the stored winner, and against the other sizes' leaders
  kCrossDevice,  // other device classes' leaders
};

// It is stored, so it never changes.
std::string run_id(const std::string& campaign, const std::string& device_class, const Sizes& sizes,
                   RunKind kind);
// The id of the run of that kind which has the same campaign, device class and size.
std::string sibling_id(const wire::Run& run, RunKind kind);

// Of a campaign's runs, the one that stands for each device class and size: its search or, where a recheck
// needed none, that.
std::vector<wire::Run> main_runs(std::vector<wire::Run> runs);

}  // namespace tunefarm
