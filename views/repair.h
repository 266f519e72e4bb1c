#pragma once

#include <string>

#include "app/repair.h"
#include "common/json_value.h"

namespace tunefarm {

std::string repair_text(const app::Repair& repair);
Json repair_json(const app::Repair& repair);

}  // namespace tunefarm
