#pragma once

#include <map>
#include <string>
#include <vector>

#include "problem/plan.h"

// The JSON lines between a runner and a user's program; docs/programs.md describes them.
namespace tunefarm::command {

// Returns the request line for one run, including its line break.
std::string request_for(const Plan& plan, const Sizes& sizes, const Config& config);

struct Reply {
  std::vector<double> times_ms;
  Metrics metrics;
  std::map<std::string, std::string> output_files;  // by buffer, where they are not the usual ones
};

// Returns whether the line is a JSON object with no other keys than a reply's.
bool looks_like_reply(std::string_view line);
// Parses a reply. Throws VariantFailure if the line reports a failure, or is not a reply.
Reply parse_reply(std::string_view line);

}  // namespace tunefarm::command
