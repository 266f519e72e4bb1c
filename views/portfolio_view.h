#pragma once

#include <string>

#include "common/profile.h"

namespace tunefarm {

// Its variants, its rule and its loss, for a terminal. Variants count from 1.
std::string format_portfolio(const Portfolio& portfolio);

}  // namespace tunefarm
