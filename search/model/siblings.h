#pragma once

#include "search/strategy.h"

namespace tunefarm {

// Blends the trials that passed at a sweep's other sizes into one experience, whose times are slowdowns
// against each size's best. A size weighs more the better it agrees with this one on the configurations that
// both have tried, and nothing if it disagrees. Returns nothing if no size has a result that counts.
std::optional<Experience> experience_of_siblings(const Ledger& ledger, size_t size);

}  // namespace tunefarm
