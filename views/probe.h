#pragma once

#include <string>

#include "app/probe.h"
#include "common/json_value.h"

namespace tunefarm {

std::string probe_text(const app::Probed& probed);
Json probe_json(const app::Probed& probed);

}  // namespace tunefarm
