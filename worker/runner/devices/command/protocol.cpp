#include "worker/runner/devices/command/protocol.h"

#include <fmt/format.h>

#include <cmath>

#include "backends/accelerator.h"
#include "common/json_value.h"
#include "common/text.h"

namespace tunefarm::command {
namespace {

[[noreturn]] void refuse_reply(const std::string& cause) {
  throw VariantFailure(Status::kLaunchError, "its reply " + cause);
}

const std::vector<std::string>& keys_of_a_reply() {
  static const std::vector<std::string> keys{"time_ms", "metrics", "outputs", "status", "error"};
  return keys;
}

// Returns the line parsed as JSON, or null if it is not JSON.
Json json_in(std::string_view line) try { return parse_json(line, {}); } catch (const InputError&) {
  return {};
}

Json scalar_json(const BoundArgument& scalar) {
  if (scalar.traits().is_floating_point) return static_cast<double>(scalar.low);
  return scalar.low < 0 ? Json(static_cast<int64_t>(scalar.low)) : Json(static_cast<uint64_t>(scalar.low));
}

// Throws the VariantFailure that a reply reports with "status" or "error", if it reports one.
void throw_if_failure(const Json& reply) {
  const Json& status = member(reply, "status");
  const Json& error = member(reply, "error");
  if (status == "ok" || (status.is_null() && error.is_null())) return;
  const std::string evidence = error.is_string() ? error.get<std::string>() : "the program says so";
  if (status.is_null()) throw VariantFailure(Status::kLaunchError, evidence);
  for (const Status known :
       {Status::kWrongResult, Status::kCompileError, Status::kOverLimits, Status::kLaunchError}) {
    if (status == to_string(known)) throw VariantFailure(known, evidence);
  }
  refuse_reply(
      fmt::format("has the status {:.60}, not ok, wrong_result, compile_error, over_limits or launch_error",
                  dump(status)));
}

// Returns the times in a reply's "time_ms", which is one number or an array of them.
std::vector<double> times_in(const Json& given) {
  constexpr size_t kMaxTimes = 100'000;
  std::vector<double> times;
  for (const Json& time : given.is_object() ? Json::array({given}) : given) {
    if (!time.is_number() || !(time.get<double>() > 0) || std::isinf(time.get<double>()))
      refuse_reply(
          fmt::format("has a time of {:.60}; a time is a number of milliseconds above 0", dump(time)));
    times.push_back(time);
  }
  if (times.size() > kMaxTimes) refuse_reply(fmt::format("has more than the limit of {} times", kMaxTimes));
  return times;
}

Metrics metrics_in(const Json& given) {
  constexpr size_t kMaxMetrics = 64;
  constexpr size_t kLongestName = 64;
  if (!(given.is_null() || given.is_object()) || given.size() > kMaxMetrics)
    refuse_reply(fmt::format("needs an object of at most {} numbers as 'metrics'", kMaxMetrics));
  Metrics metrics;
  for (const auto& item : given.items()) {
    if (!is_identifier(item.key()) || item.key().size() > kLongestName || item.key() == "time_ms")
      refuse_reply(
          fmt::format("has a metric called '{:.80}'; use up to {} letters, digits and '_', and not time_ms",
                      item.key(), kLongestName));
    if (!item.value().is_number() || !std::isfinite(item.value().get<double>()))
      refuse_reply(
          fmt::format("gives {:.60} as '{}', which is no finite number", dump(item.value()), item.key()));
    metrics[item.key()] = item.value();
  }
  return metrics;
}

}  // namespace

std::string request_for(const Plan& plan, const Sizes& sizes, const Config& config) {
  Json arguments = Json::object();
  for (const BoundArgument& argument : plan.arguments) {
    const Argument& spec = *argument.spec;
    Json& described = arguments[spec.name] = {{"type", argument.traits().name}};
    if (!spec.is_shared()) {
      described["value"] = scalar_json(argument);
      continue;
    }
    const char* access = spec.access == Access::kRead    ? "read"
                         : spec.access == Access::kWrite ? "write"
                                                         : "readwrite";
    described.update({{"count", argument.count}, {"access", access}, {"file", file_of_buffer(spec.name)}});
    if (spec.may_vary()) described["varies"] = true;
  }
  return dump({{"config", json_of(config)}, {"sizes", json_of(sizes)}, {"arguments", std::move(arguments)}}) +
         "\n";
}

bool looks_like_reply(std::string_view line) {
  const Json reply = json_in(line);
  const auto is_there = [&](const std::string& key) { return reply.contains(key); };
  return reply.is_object() && std::ranges::count_if(keys_of_a_reply(), is_there) == std::ssize(reply);
}

Reply parse_reply(std::string_view line) {
  const Json reply = json_in(line);
  if (!reply.is_object())
    refuse_reply(fmt::format(R"(is no JSON object such as {{"time_ms": 1.5}}: '{:.200}')",
                             printable(std::string(line))));
  const std::vector<std::string>& keys = keys_of_a_reply();
  for (const auto& item : reply.items()) {
    if (std::ranges::count(keys, item.key()) == 0)
      refuse_reply("has an " + unknown_name("key", item.key().substr(0, 80), keys));
  }

  throw_if_failure(reply);
  Reply parsed{times_in(member(reply, "time_ms")), metrics_in(member(reply, "metrics")), {}};
  const Json& outputs = member(reply, "outputs");
  for (const auto& item : outputs.items()) {
    if (!outputs.is_object() || !item.value().is_string())
      refuse_reply("needs an object of paths as 'outputs'");
    parsed.output_files[item.key()] = item.value();
  }
  return parsed;
}

}  // namespace tunefarm::command
