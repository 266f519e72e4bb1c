#pragma once

#include <string>

#include "app/pins.h"
#include "common/json_value.h"

namespace tunefarm {

std::string pins_text(const app::PinChange& change);
Json pins_json(const app::PinChange& change);

}  // namespace tunefarm
