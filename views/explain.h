#pragma once

#include <string>
#include <vector>

#include "app/explain.h"
#include "common/json_value.h"

namespace tunefarm {

std::string explanations_text(const std::vector<app::Explanation>& explanations);
Json explanations_json(const std::vector<app::Explanation>& explanations);

}  // namespace tunefarm
