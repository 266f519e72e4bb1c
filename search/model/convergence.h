#pragma once

#include "search/strategy.h"

namespace tunefarm {

// Returns whether a model-guided search should end, as more trials are unlikely to pay. That is so once it
// has gained nothing for a while, which is longer in a larger space and shorter where most results are near
// the best. A tiny space is covered whole.
bool has_converged(const History& history, const Space& space);

}  // namespace tunefarm
