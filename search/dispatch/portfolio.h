#pragma once

#include <optional>

#include "common/profile.h"

namespace tunefarm {

constexpr size_t kUsualVariants = 4;
constexpr size_t kMaxVariants = 16;

// From many variants with their times at each size, the few that lose least, their rule, and its losses. The
// loss is the geometric mean slowdown or, where the sizes have calls, that of their total time. Nothing where
// no variant can run anywhere.
std::optional<Portfolio> narrow_portfolio(const Portfolio& all, size_t max_variants);

}  // namespace tunefarm
