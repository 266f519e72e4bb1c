#include "views/trial_json.h"

#include "choice/assurance_format.h"
#include "views/assurance.h"

namespace tunefarm {
namespace {

// Returns the members with which every trial begins.
Json trial_head_json(const Config& config, Status status, std::optional<double> time_ms) {
  return {{"config", json_of(config)}, {"status", to_string(status)}, {"time_ms", or_null(time_ms)}};
}

Json analysis_json(const Analysis& analysis) {
  return {{"bottleneck", analysis.bottleneck},
          {"findings", analysis.findings},
          {"counters", json_of(analysis.counters)},
          {"verified_sizes", json_of(analysis.verified_sizes)}};
}

// Returns all that an outcome says of a trial.
Json outcome_json(const Config& config, const Outcome& outcome) {
  Json object = trial_head_json(config, outcome.status,
                                outcome.timing ? std::optional(outcome.timing->time_ms) : std::nullopt);
  if (outcome.timing) {
    object["interval_ms"] = {outcome.timing->low_ms, outcome.timing->high_ms};
    object["samples_ms"] = outcome.timing->samples_ms;
    object["stopped_early"] = outcome.cutoff_ms.has_value();
    if (outcome.timing->clock_mhz) object["clock_mhz"] = *outcome.timing->clock_mhz;
    if (outcome.timing->energy_mj) object["energy_mj"] = *outcome.timing->energy_mj;
    if (!outcome.timing->metrics.empty()) object["metrics"] = outcome.timing->metrics;
    if (outcome.timed) object["timed_us"] = {outcome.timed->from_us, outcome.timed->until_us};
  }
  if (!outcome.ok()) object["evidence"] = outcome.evidence;
  if (outcome.hazard) object["hazard"] = hazard_names().at(static_cast<size_t>(*outcome.hazard));
  object["compile_ms"] = outcome.compile_ms;
  object["resources"] = json_of(outcome.resources);
  if (!outcome.conditions.empty()) object["conditions"] = json_of(outcome.conditions);
  if (outcome.analysis) object.update(analysis_json(*outcome.analysis));
  return object;
}

// Returns those of the named members that the object has, in the order of the names.
Json only_members(const Json& object, std::initializer_list<const char*> names) {
  Json selected = Json::object();
  for (const char* name : names) {
    if (object.contains(name)) selected[name] = object.at(name);
  }
  return selected;
}

}  // namespace

Json json_of(const RunReport& report, const RunReport::Trial& trial) {
  const Outcome& outcome = trial.outcome;
  Json object = outcome_json(trial.config, outcome);
  if (outcome.resources.empty()) object.erase("resources");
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

Json explained_trial_json(const RunReport& report, const RunReport::Trial& trial) {
  Json object = outcome_json(trial.config, trial.outcome);
  object["id"] = report.id_of(trial);
  return only_members(object, {"id", "config", "status", "time_ms", "resources", "evidence", "bottleneck",
                               "findings", "counters", "verified_sizes"});
}

Json compiled_variant_json(const Config& config, const Outcome& outcome) {
  return only_members(outcome_json(config, outcome),
                      {"config", "status", "resources", "compile_ms", "evidence"});
}

Json compiled_reference_json(const Outcome& outcome) {
  Json object = compiled_variant_json({}, outcome);
  object.erase("config");
  return object;
}

Json json_of(const TrialRow& row) {
  Json object{{"number", row.number}};
  object.update(trial_head_json(row.config, row.status, row.time_ms));
  object["score"] = or_null(row.score);
  object["cause"] = row.cause ? Json(*row.cause) : Json();
  return object;
}

}  // namespace tunefarm
