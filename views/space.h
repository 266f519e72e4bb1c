#pragma once

#include <string>

#include "app/space.h"
#include "common/json_value.h"

namespace tunefarm {

std::string space_text(const app::SpaceSize& size);
Json space_json(const app::SpaceSize& size);

}  // namespace tunefarm
