#include "choice/result_json.h"

#include "choice/assurance_format.h"

namespace tunefarm {

Json checked_json(const std::optional<Assurance>& assurance, const std::vector<Sizes>& own_sizes) {
  if (!assurance) return {};
  Json object = json_of(*assurance);
  object["sizes"] = json_of(own_sizes);
  object["text"] = sentences_of(*assurance, own_sizes);
  return object;
}

Json json_of(const Config& config, const Timing& timing, std::optional<double> flops,
             std::optional<double> bytes) {
  Json object{{"config", json_of(config)},
              {"time_ms", timing.time_ms},
              {"interval_ms", {timing.low_ms, timing.high_ms}}};
  if (timing.clock_mhz) object["clock_mhz"] = *timing.clock_mhz;
  if (timing.energy_mj) object["energy_mj"] = *timing.energy_mj;
  if (!timing.metrics.empty()) object["metrics"] = timing.metrics;
  if (flops) object["gflops"] = *flops / timing.time_ms / 1e6;
  if (bytes) object["gbps"] = *bytes / timing.time_ms / 1e6;
  return object;
}

Json json_of(const Profile& profile) {
  return json_of(profile.config, profile.timing, unless_in_doubt(profile.flops, profile.assurance),
                 unless_in_doubt(profile.bytes, profile.assurance));
}

}  // namespace tunefarm
