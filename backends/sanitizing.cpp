#include "backends/sanitizing.h"

#include <fmt/format.h>

namespace tunefarm {

std::string at_sizes(const Sizes& sizes) { return sizes.empty() ? "" : " at " + to_string(sizes); }

Outcome finding_of(const std::string& tool, const Sizes& sizes, Hazard hazard, const std::string& lines) {
  Outcome outcome =
      failure(Status::kWrongResult,
              fmt::format("{}{}: {}\nIf that is meant, give [verify] allow = [\"{}\"].", tool,
                          at_sizes(sizes), lines, hazard_names().at(static_cast<size_t>(hazard))));
  outcome.hazard = hazard;
  return outcome;
}

}  // namespace tunefarm
