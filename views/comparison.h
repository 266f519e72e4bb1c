#pragma once

#include <string>

#include "app/compare/compare.h"
#include "common/json_value.h"

namespace tunefarm {

std::string comparison_text(const app::Comparison& comparison);
Json comparison_json(const app::Comparison& comparison);
// Says that the two sides could not be paired, and shows what each has.
std::string nothing_in_common_text(const app::Comparison& comparison);

}  // namespace tunefarm
