#pragma once

#include <string>

#include "common/profile.h"

namespace tunefarm {

// Formats a portfolio's variants, dispatch rule and loss for a terminal. Variants are numbered from 1.
std::string format_portfolio(const Portfolio& portfolio);

}  // namespace tunefarm
