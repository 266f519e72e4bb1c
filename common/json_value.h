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
// What is no number, boolean or text becomes its own JSON text.
Value value_from(const Json& json);

// An object's member; null where it is absent, or `object` is none.
const Json& member(const Json& object, const std::string& key);
// Empty unless it is text.
std::string text_member(const Json& object, const std::string& key);

// Bytes that are not UTF-8, as a compiler's log may hold, are replaced.
std::string dump(const Json& json, int indent = -1);
// Throws InputError. `start` is the place at which the text begins.
Json parse_json(std::string_view text, const Place& start);

}  // namespace tunefarm
