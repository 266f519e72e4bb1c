#pragma once

#include <map>
#include <string>
#include <vector>

#include "problem/plan.h"

// The JSON lines between a runner and a user's program; docs/programs.md describes them.
namespace tunefarm::command {

// With its line break.
std::string request_for(const Plan& plan, const Sizes& sizes, const Config& config);

struct Reply {
  std::vector<double> times_ms;
  Metrics metrics;
  std::map<std::string, std::string> output_files;  // by buffer, where they are not the usual ones
};

// Whether it is a JSON object with no other keys than a reply's.
bool looks_like_reply(std::string_view line);
// Throws VariantFailure for a line that reports a failure, or is no reply.
Reply parse_reply(std::string_view line);

}  // namespace tunefarm::command
