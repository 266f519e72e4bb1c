
#include <array>
#include <numeric>

#include "common/text.h"
#include "problem/recording/formats.h"

namespace tunefarm::formats {
namespace {

constexpr const char* kOurs = "tunefarm";
// Old releases of Kernel Tuner write this as the time of a failed trial.
constexpr double kErrorTime = 1e20;

// Removes a member from the object and returns it, or null if it is absent.
Json take(Json& object, const std::string& key) {
  Json taken = member(object, key);
  object.erase(key);
  return taken;
}

// Converts a string that holds a number to that number, and returns anything else unchanged.
Json number_in(const Json& json) {
  const std::optional<double> number =
      json.is_string() ? parse_number<double>(json.get<std::string>()) : std::nullopt;
  return number ? Json(*number) : json;
}

bool is_time(const Json& json) {
  return json.is_number() && json.get<double>() > 0 && json.get<double>() < kErrorTime;
}

// Returns the status for one of Kernel Tuner's error names. A status under the "tunefarm" key overrides it.
Status status_meant_by(const std::string& error) {
  if (error == "CompilationFailedConfig") return Status::kCompileError;
  return error == "InvalidConfig" ? Status::kOverLimits : Status::kLaunchError;
}

// Returns the nearest of Kernel Tuner's error names.
std::string error_for(Status status) {
  if (status == Status::kCompileError) return "CompilationFailedConfig";
  return status == Status::kOverLimits ? "InvalidConfig" : "RuntimeFailedConfig";
}

Json extras_in(const std::optional<std::string>& text) { return text ? Json::parse(*text) : Json::object(); }

// Returns the members of an object that are whole numbers and not negative.
Sizes amounts_in(const Json& object) {
  Sizes amounts;
  for (const auto& item : object.items()) {
    if (item.value().is_number_integer() && item.value().get<int64_t>() >= 0)
      amounts[item.key()] = item.value().get<int64_t>();
  }
  return amounts;
}

// Returns the resources among a trial's fields. They have the names that the back ends use, or Triton's
// "spills", which is not in bytes.
Sizes resources_among(const Json& fields) {
  Json resources = Json::object();
  for (const char* name : {"registers", "shared_bytes", "spill_bytes", "stack_bytes", "spills"})
    resources[name] = member(fields, name);
  return amounts_in(resources);
}

}  // namespace

Outcome outcome_from(Json fields) {
  const Json ours = take(fields, kOurs);
  const Json time = number_in(take(fields, "time"));
  std::string error = time.is_string() ? time.get<std::string>() : text_member(fields, "__error__");
  fields.erase("__error__");

  // Kernel Tuner may store the error under its objective, which need not be the time, so search all fields.
  for (const Json& field : fields) {
    for (const char* known :
         {"CompilationFailedConfig", "InvalidConfig", "RuntimeFailedConfig", "ErrorConfig"}) {
      if (error.empty() && field.is_string() && field == known) error = known;
    }
  }

  std::vector<double> samples;
  const Json& times = member(fields, "times");
  if (times.is_array() &&
      std::all_of(times.begin(), times.end(), [](const Json& t) { return t.is_number(); })) {
    times.get_to(samples);
  }
  const Json mean =
      samples.empty()
          ? Json()
          : Json(std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size()));

  // A trial passed if it has no error and a valid time. Without a "time", the mean of the samples counts.
  Outcome outcome;
  if (const Json& ruling = time.is_null() ? mean : time; error.empty() && is_time(ruling)) {
    const auto time_ms = ruling.get<double>();
    if (!samples.empty()) fields.erase("times");
    outcome.timing = samples.empty() ? Timing{0, time_ms, time_ms, {}} : summarize(std::move(samples));
    outcome.timing->time_ms = time_ms;
    outcome.timing->low_ms = std::min(outcome.timing->low_ms, time_ms);
    outcome.timing->high_ms = std::max(outcome.timing->high_ms, time_ms);
    if (member(ours, "cutoff_ms").is_number()) outcome.cutoff_ms = ours["cutoff_ms"].get<double>();
  } else {
    if (error.empty()) error = time.is_null() ? "no time was recorded" : "the recorded time is " + dump(time);
    outcome =
        failure(status_meant_by(error), ours.contains("evidence") ? text_member(ours, "evidence") : error);
    for (auto status = static_cast<int>(Status::kWrongResult); status <= static_cast<int>(Status::kTimeout);
         ++status) {
      if (text_member(ours, "status") == to_string(static_cast<Status>(status))) {
        outcome.status = static_cast<Status>(status);
      }
    }
  }

  if (const Json compiling = take(fields, "compile_time"); compiling.is_number()) {
    outcome.compile_ms = compiling.get<double>();
  }
  const Json& resources = member(ours, "resources");
  outcome.resources = resources.is_object() ? amounts_in(resources) : resources_among(fields);
  if (!fields.empty()) outcome.extras = dump(fields);
  return outcome;
}

Json fields_of(const Outcome& outcome) {
  Json fields;
  if (outcome.ok()) {
    fields["time"] = outcome.timing->time_ms;
    if (outcome.timing->energy_mj) fields["energy_mj"] = *outcome.timing->energy_mj;
    if (!outcome.timing->samples_ms.empty()) fields["times"] = outcome.timing->samples_ms;
    if (outcome.cutoff_ms) fields[kOurs]["cutoff_ms"] = *outcome.cutoff_ms;
  } else {
    const std::string error = error_for(outcome.status);
    fields["time"] = error;
    if (status_meant_by(error) != outcome.status) fields[kOurs]["status"] = to_string(outcome.status);
    if (outcome.evidence != error) fields[kOurs]["evidence"] = outcome.evidence;
  }
  fields["compile_time"] = outcome.compile_ms;
  fields.update(extras_in(outcome.extras));
  // Kernel Tuner's simulation and its T4 writer need these.
  const std::vector<double> samples = outcome.timing ? outcome.timing->samples_ms : std::vector<double>();
  fields.emplace("benchmark_time", std::reduce(samples.begin(), samples.end()));
  for (const char* key : {"verification_time", "strategy_time", "framework_time"}) fields.emplace(key, 0);
  // Our own resources stand apart, as a parameter may have the name of one. They come last, as the
  // fields above are among the extras after an import, and their order must not change with that.
  if (!outcome.resources.empty() && outcome.resources != resources_among(fields))
    fields[kOurs]["resources"] = json_of(outcome.resources);
  return fields;
}

Sizes sizes_from_extent(const Json& extent) {
  constexpr std::array<const char*, 3> kNames{"problem_x", "problem_y", "problem_z"};
  const Json lengths = extent.is_array() ? extent : Json::array({extent});
  Sizes sizes;
  for (size_t axis = 0; axis < std::min(lengths.size(), kNames.size()); ++axis) {
    const Json length = number_in(lengths[axis]);
    if (length.is_number() && length >= 0 && length < 0x1p63 && length == length.get<int64_t>())
      sizes[kNames[axis]] = length.get<int64_t>();
  }
  return sizes;
}

Recording::Header header_from(Json fields, std::vector<Axis>& axes, const Place& place) {
  const Json values = take(fields, "tune_params");
  Json names = take(fields, "tune_params_keys");
  if (!names.is_array() && values.is_object()) {
    for (const auto& parameter : values.items()) names.push_back(parameter.key());
  }
  for (const Json& name : names) {
    if (!name.is_string()) throw InputError(place, "\"tune_params_keys\" must be a list of names");
    Axis& axis = axes.emplace_back(Axis{name.get<std::string>(), {}});
    for (const Json& value : member(values, axis.name)) axis.values.push_back(value_from(value));
  }

  Recording::Header header;
  header.name = text_member(fields, "kernel_name");
  header.device = identify_by_name(text_member(fields, "device_name"));
  header.sizes = sizes_from_extent(member(fields, "problem_size"));

  // Sizes and a device under the "tunefarm" key override what Kernel Tuner's fields imply.
  const Json ours = take(fields, kOurs);
  header.verified = member(ours, "verified") == true;
  if (const Json& sizes = member(ours, "sizes"); sizes.is_object()) {
    header.sizes = amounts_in(sizes);
  }
  if (const Json& device = member(ours, "device"); device.is_object()) {
    header.device = {text_member(device, "vendor"),
                     text_member(device, "type"),
                     text_member(device, "generation"),
                     header.device.model,
                     "",
                     text_member(device, "driver"),
                     {}};
  }

  fields.erase("kernel_name");
  fields.erase("device_name");
  header.extras = dump(fields);
  return header;
}

Json fields_of(const Recording& recording) {
  const Recording::Header& header = recording.header;
  Json extent = Json::array();
  for (const auto& size : header.sizes) extent.push_back(size.second);
  Json fields{{"device_name", header.device.model + (header.device.is_simulated() ? kSimulatedMark : "")},
              {"kernel_name", header.name},
              {"problem_size", extent.size() == 1 ? extent[0] : extent},
              {"tune_params_keys", Json::array()},
              {"tune_params", Json::object()},
              {"objective", "time"}};
  for (const Axis& axis : recording.table().axes) {
    fields["tune_params_keys"].push_back(axis.name);
    for (const Value& value : axis.values) fields["tune_params"][axis.name].push_back(json_of(value));
  }

  Json device = json_of(header.device);
  for (const char* key : {"model", "backend", "limits"}) device.erase(key);
  fields[kOurs] = {{"device", device}, {"sizes", json_of(header.sizes)}, {"verified", header.verified}};
  fields.update(extras_in(header.extras));
  return fields;
}

}  // namespace tunefarm::formats
