#include "cli/json.h"

#include <fmt/core.h>

namespace tunefarm::cli {

Json json_of(const Config& config, const Timing& timing, std::optional<double> flops,
             std::optional<double> bytes) {
  Json object{{"config", json_of(config)},
              {"time_ms", timing.time_ms},
              {"interval_ms", {timing.low_ms, timing.high_ms}}};
  if (timing.energy_mj > 0) object["energy_mj"] = timing.energy_mj;
  if (!timing.metrics.empty()) object["metrics"] = timing.metrics;
  if (flops) object["gflops"] = *flops / timing.time_ms / 1e6;
  if (bytes) object["gbps"] = *bytes / timing.time_ms / 1e6;
  return object;
}

Json json_of(const Analysis& analysis) {
  Json sizes = Json::array();
  for (const Sizes& each : analysis.verified_sizes) sizes.push_back(json_of(each));
  return {{"bottleneck", analysis.bottleneck},
          {"findings", analysis.findings},
          {"counters", json_of(analysis.counters)},
          {"verified_sizes", sizes}};
}

void print_json(const Json& document) { fmt::print("{}\n", dump(document, 2)); }

}  // namespace tunefarm::cli
