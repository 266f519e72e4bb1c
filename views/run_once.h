#pragma once

#include <string>

#include "app/run_once.h"
#include "common/json_value.h"

namespace tunefarm {

std::string single_run_text(const app::SingleRun& run);
Json single_run_json(const app::SingleRun& run);

}  // namespace tunefarm
