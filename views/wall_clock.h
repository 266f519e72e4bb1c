#pragma once

#include <string>

#include "app/wall_clock.h"
#include "common/json_value.h"

namespace tunefarm {

std::string wall_clock_text(const app::WallClock& clock);
Json wall_clock_json(const app::WallClock& clock);

}  // namespace tunefarm
