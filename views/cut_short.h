#pragma once

#include <optional>
#include <string>

#include "common/json_value.h"

namespace tunefarm {

// Says that a winner is of a search that ended after so few trials, and what to do about it.
std::string cut_short_text(size_t trials);
// Returns the member "cut_short_after": the trials of such a search, or null.
Json cut_short_json(std::optional<size_t> trials);

}  // namespace tunefarm
