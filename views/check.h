#pragma once

#include <string>

#include "app/check.h"
#include "common/json_value.h"

namespace tunefarm {

// The text is for one target, so that it can be shown as soon as that is checked.
std::string checked_target_text(const app::CheckedTarget& checked);
Json check_json(const app::CheckResult& result);

}  // namespace tunefarm
