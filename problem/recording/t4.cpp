// Reads and writes T4, the results format of the auto-tuning community.
#include <fmt/format.h>

#include <array>

#include "common/text.h"
#include "problem/recording/formats.h"

namespace tunefarm {
namespace {

// The members of T4's "times", each with Kernel Tuner's name for it. The compile time appears twice, because
// T4's schema and its writers spell it differently.
constexpr std::array<std::pair<const char*, const char*>, 7> kT4Times{{{"compilation", "compile_time"},
                                                                       {"compilation_time", "compile_time"},
                                                                       {"benchmark", "benchmark_time"},
                                                                       {"framework", "framework_time"},
                                                                       {"search_algorithm", "strategy_time"},
                                                                       {"validation", "verification_time"},
                                                                       {"runtimes", "times"}}};
// T4's values of "invalidity", each with its status. The first match counts, in either direction.
constexpr std::array<std::pair<const char*, Status>, 7> kInvalidities{{{"correct", Status::kOk},
                                                                       {"correctness", Status::kWrongResult},
                                                                       {"compile", Status::kCompileError},
                                                                       {"constraints", Status::kOverLimits},
                                                                       {"runtime", Status::kLaunchError},
                                                                       {"runtime", Status::kCrash},
                                                                       {"timeout", Status::kTimeout}}};
// The field of a trial that keeps the units of its measurements other than the time.
constexpr const char* kUnitsKey = "measurement_units";

// Returns the length of each known unit of time, in milliseconds.
const std::map<std::string, double>& time_units() {
  static const std::map<std::string, double> units{
      {"s", 1e3},   {"seconds", 1e3},       {"ms", 1},    {"milliseconds", 1},  {"miliseconds", 1},
      {"us", 1e-3}, {"microseconds", 1e-3}, {"ns", 1e-6}, {"nanoseconds", 1e-6}};
  return units;
}

double milliseconds_in(const std::string& unit, const Place& place) {
  const auto found = time_units().find(lower_case(unit));
  if (found == time_units().end()) {
    throw InputError(place, unknown_name("unit of time", unit,
                                         {"seconds", "milliseconds", "microseconds", "nanoseconds"}));
  }
  return found->second;
}

// Multiplies a time, or each of a list of times, by `factor`. Anything else is returned unchanged.
Json scaled(Json time, double factor) {
  if (time.is_number() && factor != 1) return time.get<double>() * factor;
  if (time.is_array()) {
    for (Json& sample : time) sample = scaled(sample, factor);
  }
  return time;
}

// Returns whether a measurement is the run time, which tuners other than Kernel Tuner may call a duration.
bool is_time_measurement(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower == "time" || lower == "duration" || lower == "totalduration";
}

// Reads a T4 result by translating it to Kernel Tuner's fields. `unit_ms` is the file's unit of time, in
// milliseconds.
Outcome t4_outcome(const Json& entry, double unit_ms, const Place& place) {
  Json fields = Json::object();
  Json units;
  for (const auto& time : member(entry, "times").items()) {
    const auto* known =
        std::ranges::find_if(kT4Times, [&](const auto& names) { return time.key() == names.first; });
    if (time.value() != Json::array()) {
      fields[known != kT4Times.end() ? known->second : time.key()] = scaled(time.value(), unit_ms);
    }
  }
  for (const char* key : {"timestamp", "tunefarm"}) {
    if (entry.contains(key)) fields[key] = entry[key];
  }

  for (const Json& measurement : member(entry, "measurements")) {
    const std::string name = text_member(measurement, "name");
    const std::string unit = text_member(measurement, "unit");
    const bool is_timed_objective =
        member(entry, "objectives") == Json::array({name}) && time_units().contains(lower_case(unit));
    if ((is_time_measurement(name) || is_timed_objective) && !fields.contains("time")) {
      fields["time"] =
          scaled(member(measurement, "value"), unit.empty() ? unit_ms : milliseconds_in(unit, place));
    } else if (name != "time") {
      fields[name] = member(measurement, "value");
      if (!unit.empty()) units[name] = unit;
    }
  }

  if (!units.is_null()) fields[kUnitsKey] = units;

  std::string invalidity = lower_case(text_member(entry, "invalidity"));
  if (invalidity.empty() || invalidity == "correct") {
    const Json& correctness = member(entry, "correctness");
    const bool failed_anyway = member(fields, "time").is_string();
    if (failed_anyway || value_from(correctness).truth()) {
      return formats::outcome_from(std::move(fields));
    }
    invalidity = "correctness";
  }

  // The trial failed. Any time that it has is kept as "failed_time", so that it is not read as a success.
  const auto* known =
      std::ranges::find_if(kInvalidities, [&](const auto& each) { return invalidity == each.first; });
  if (member(fields, "time").is_number()) fields["failed_time"] = member(fields, "time");
  if (!member(fields, "time").is_string()) fields["time"] = invalidity;
  if (!member(fields, "tunefarm").is_object()) fields["tunefarm"] = Json::object();
  fields["tunefarm"].emplace("status",
                             to_string(known != kInvalidities.end() ? known->second : Status::kLaunchError));
  return formats::outcome_from(std::move(fields));
}

// Builds a T4 result from Kernel Tuner's fields. Those that T4 has no member for become measurements.
Json t4_entry(const Config& config, const Outcome& outcome) {
  Json fields = formats::fields_of(outcome);
  Json entry{
      {"configuration", json_of(config)},
      {"times", Json::object()},
      {"invalidity",
       std::ranges::find(kInvalidities, outcome.status, [](const auto& each) { return each.second; })->first},
      {"correctness", outcome.ok() ? 1 : 0},
      {"measurements", Json::array()},
      {"objectives", {"time"}}};

  const auto move = [&](const char* from, Json& object, const char* to) {
    if (fields.contains(from)) object[to] = fields[from];
    fields.erase(from);
  };
  for (const auto& [theirs, ours] : kT4Times) move(ours, entry["times"], theirs);
  for (const char* key : {"timestamp", "tunefarm"}) move(key, entry, key);

  const Json units = member(fields, kUnitsKey);
  fields.erase(kUnitsKey);
  for (const auto& field : fields.items()) {
    entry["measurements"].push_back(
        {{"name", field.key()},
         {"value", field.value()},
         {"unit", field.key() == "time" ? "ms" : text_member(units, field.key())}});
  }
  return entry;
}

}  // namespace

Recording formats::read_t4(const Document& document) {
  Json metadata = member(document.header(), "metadata");
  if (!metadata.is_object()) metadata = Json::object();
  const std::string unit = text_member(metadata, "timeunit");
  const double unit_ms = unit.empty() ? 1 : milliseconds_in(unit, document.place());
  metadata.erase("timeunit");

  std::vector<Axis> axes;
  Recording::Header header = header_from(std::move(metadata), axes, document.place());
  std::vector<Recording::Entry> entries;
  for (size_t index = 0; index < document.size(); ++index) {
    const Document::Entry entry = document.entry(index);
    const Json& settings = member(entry.fields, "configuration");
    if (!settings.is_object()) throw InputError(entry.place, "this result has no \"configuration\" object");
    Config config;
    for (const auto& setting : settings.items()) {
      config.emplace_back(setting.key(), value_from(setting.value()));
    }
    entries.emplace_back(std::move(config), t4_outcome(entry.fields, unit_ms, entry.place));
  }
  return {std::move(header), axes, std::move(entries), document.place()};
}

std::string t4_results(const Recording& recording) {
  Json metadata = formats::fields_of(recording);
  metadata["timeunit"] = "milliseconds";
  std::string text =
      fmt::format("{{\"schema_version\": \"1.0.0\",\n\"metadata\": {},\n\"results\": [", dump(metadata));
  for (size_t entry = 0; entry < recording.size(); ++entry) {
    text += (entry > 0 ? ",\n" : "\n") + dump(t4_entry(recording.config(entry), recording.outcome(entry)));
  }
  return text + "\n]}\n";
}

}  // namespace tunefarm
