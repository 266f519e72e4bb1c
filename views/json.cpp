#include "views/json.h"

#include <fmt/core.h>

namespace tunefarm {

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

Json json_of(const RunReport& report, const RunReport::Trial& trial) {
  const Outcome& outcome = trial.outcome;
  Json object{{"config", json_of(trial.config)}, {"status", to_string(outcome.status)}, {"time_ms", nullptr}};
  if (outcome.timing) {
    object["time_ms"] = outcome.timing->time_ms;
    object["interval_ms"] = {outcome.timing->low_ms, outcome.timing->high_ms};
    object["samples_ms"] = outcome.timing->samples_ms;
    object["stopped_early"] = outcome.cutoff_ms.has_value();
    if (outcome.timing->energy_mj > 0) object["energy_mj"] = outcome.timing->energy_mj;
    if (!outcome.timing->metrics.empty()) object["metrics"] = outcome.timing->metrics;
    if (outcome.timed_from_us != 0) object["timed_us"] = {outcome.timed_from_us, outcome.timed_until_us};
  }
  if (!outcome.ok()) object["evidence"] = outcome.evidence;
  object["compile_ms"] = outcome.compile_ms;
  if (!outcome.resources.empty()) object["resources"] = json_of(outcome.resources);
  if (!outcome.conditions.empty()) object["conditions"] = json_of(outcome.conditions);
  if (outcome.analysis) object.update(json_of(*outcome.analysis));
  object["reused"] = trial.reused;
  if (trial.same_as) object["same_as"] = *trial.same_as;
  if (trial.repeats > 0) object["repeats"] = trial.repeats;
  object["id"] = report.id_of(trial);
  object["worker"] = outcome.worker;
  for (const Outcome& retry : trial.retries) {
    object["earlier_attempts"].push_back(
        {{"status", to_string(retry.status)}, {"evidence", retry.evidence}, {"worker", retry.worker}});
  }
  return object;
}

void print_json(const Json& document) { fmt::print("{}\n", dump(document, 2)); }

}  // namespace tunefarm
