#pragma once

#include <string>

#include "app/layout_advice.h"
#include "common/json_value.h"

namespace tunefarm {

std::string layout_advice_text(const app::LayoutAdvice& advice);
Json layout_advice_json(const app::LayoutAdvice& advice);

}  // namespace tunefarm
