#include "common/json_value.h"

#include <fmt/format.h>

#include "common/text.h"

namespace tunefarm {

Json json_of(const Value& value) {
  if (value.kind() == Value::Kind::kBoolean) return value.truth();
  if (value.is_integer()) return value.integer();
  return value.is_number() ? Json(value.number()) : Json(value.macro());
}

Json json_of(const Config& config) {
  Json::object_t object;
  object.reserve(config.size());
  for (const auto& [name, value] : config)
    object.emplace_back(name, json_of(value));  // skips the search for an existing key
  return object;
}

Json json_of(const Sizes& sizes) { return json_of(Config(sizes.begin(), sizes.end())); }

Json json_of(const Descriptor& device) {
  Json limits;
  for (const auto& [name, limit] : named_limits()) limits[name] = device.limits.*limit;
  return {{"vendor", device.vendor}, {"type", device.type},       {"generation", device.generation},
          {"model", device.model},   {"backend", device.backend}, {"driver", device.driver},
          {"limits", limits}};
}

Value value_from(const Json& json) {
  if (json.is_boolean()) return Value(json.get<bool>());
  // An integer past 63 bits would wrap around, so it becomes a floating-point number.
  const bool is_too_large = json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX;
  if (json.is_number_integer() && !is_too_large) return Value(json.get<int64_t>());
  if (json.is_number()) return Value(json.get<double>());
  return Value(json.is_string() ? json.get<std::string>() : dump(json));
}

const Json& member(const Json& object, const std::string& key) {
  static const Json absent;
  const auto found = object.find(key);
  return found != object.end() ? *found : absent;
}

std::string text_member(const Json& object, const std::string& key) {
  const Json& found = member(object, key);
  return found.is_string() ? found.get<std::string>() : "";
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text, const Place& start) {
  // Depth is limited because copying and writing JSON recurse. Width is limited because the parser scans all
  // siblings for each key or object.
  constexpr int kMaxDepth = 100;
  constexpr size_t kMaxMembers = 10'000;
  std::vector<size_t> members(kMaxDepth + 2);
  const auto within_limits = [&](int depth, Json::parse_event_t event, const Json&) {
    if (depth > kMaxDepth) {
      throw InputError(start, fmt::format("JSON is nested more than {} deep", kMaxDepth));
    }
    using Event = Json::parse_event_t;
    const auto level = static_cast<size_t>(depth);
    if (event == Event::object_start || event == Event::array_start) members[level + 1] = 0;
    if ((event == Event::key || event == Event::object_start) && ++members[level] > kMaxMembers) {
      throw InputError(start,
                       fmt::format("a JSON object or list has more than {} keys and objects", kMaxMembers));
    }
    return true;
  };

  try {
    return Json::parse(text, within_limits);
  } catch (const Json::parse_error& error) {
    read_text(text, Place{start.file}, "JSON");  // A file in UTF-16 gets a message of its own.
    const std::string_view cause = error.what();
    Place place = start;
    if (place.line) *place.line += static_cast<int>(std::ranges::count(text.substr(0, error.byte - 1), '\n'));
    throw InputError(place, fmt::format("not valid JSON: {:.200}", cause.substr(cause.find(": ") + 2)));
  } catch (const Json::exception& error) {
    throw InputError(start, fmt::format("not valid JSON: {:.200}", error.what()));
  }
}

}  // namespace tunefarm
