#pragma once

#include <nlohmann/json.hpp>

#include "common/descriptor.h"
#include "common/value.h"

namespace tunefarm {

using Json = nlohmann::ordered_json;

Json json_of(const Value& value);
Json json_of(const Config& config);
Json json_of(const Sizes& sizes);
Json json_of(const Descriptor& device);
inline Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }
// Converts JSON to a value. Anything but a number, a boolean or a string becomes its JSON text.
Value value_from(const Json& json);

// Returns an object's member, or JSON null if it is absent or `object` is not an object.
const Json& member(const Json& object, const std::string& key);
// Returns a string member, or an empty string if the member is absent or of another type.
std::string text_member(const Json& object, const std::string& key);

// Serializes JSON. Invalid UTF-8, which a compiler's log may contain, is replaced.
std::string dump(const Json& json, int indent = -1);
// Parses JSON, or throws InputError. `start` is the location at which the text begins.
Json parse_json(std::string_view text, const Place& start);

}  // namespace tunefarm
