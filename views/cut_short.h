#pragma once

#include <optional>
#include <string>

#include "choice/result_json.h"

namespace tunefarm {

// Says that a winner is of a search that ended after so few trials, and what to do about it.
std::string cut_short_text(size_t trials);

}  // namespace tunefarm
