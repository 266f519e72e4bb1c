#pragma once

#include <optional>

#include "common/profile.h"

namespace tunefarm {

constexpr size_t kUsualVariants = 4;  // the default limit on a portfolio's variants
constexpr size_t kMaxVariants = 16;

// Selects at most `max_variants` variants of `all` that together lose the least against each size's best
// time. Returns them with the rule that dispatches among them, its loss and, given three or more sizes, its
// cross-validated loss. The loss is the geometric mean slowdown or, if the sizes have call counts, the
// slowdown of their total time. Returns nothing if no variant can run at any size.
std::optional<Portfolio> narrow_portfolio(const Portfolio& all, size_t max_variants);

}  // namespace tunefarm
