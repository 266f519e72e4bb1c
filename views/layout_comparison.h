#pragma once

#include <string>

#include "app/layout_comparison.h"
#include "common/json_value.h"

namespace tunefarm {

std::string layout_comparison_text(const app::LayoutComparison& comparison);
Json layout_comparison_json(const app::LayoutComparison& comparison);

}  // namespace tunefarm
