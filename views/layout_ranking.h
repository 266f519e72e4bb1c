#pragma once

#include <string>

#include "app/layout_ranking.h"
#include "common/json_value.h"

namespace tunefarm {

std::string layout_ranking_text(const app::LayoutRanking& ranking);
Json layout_ranking_json(const app::LayoutRanking& ranking);

}  // namespace tunefarm
