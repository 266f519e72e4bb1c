#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tunefarm {

using MacroValues = std::map<std::string, std::string>;

// Returns the value of an #if's condition, or nothing if it cannot be evaluated. It handles only arithmetic,
// comparisons and logic over decimal integers, and over the given macros whose values are such integers.
std::optional<bool> truth_of_condition(const std::vector<std::string>& tokens,
                                       const MacroValues& macros = {});

}  // namespace tunefarm
