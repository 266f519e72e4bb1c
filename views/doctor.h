#pragma once

#include <string>

#include "app/doctor.h"
#include "common/json_value.h"

namespace tunefarm {

std::string checkup_text(const app::Checkup& checkup);
Json checkup_json(const app::Checkup& checkup);

}  // namespace tunefarm
