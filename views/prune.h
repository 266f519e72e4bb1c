#pragma once

#include <string>

#include "app/prune.h"
#include "common/json_value.h"

namespace tunefarm {

std::string prune_text(const app::PruneResult& result);
Json prune_json(const app::PruneResult& result);

}  // namespace tunefarm
