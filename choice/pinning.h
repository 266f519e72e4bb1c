#pragma once

#include "choice/chain.h"

namespace tunefarm {

// A pin of today's answer, with `changes` to its settings. The catalog must have its measurements. Throws
// InputError for what cannot run there or is known to be wrong, and std::runtime_error without an answer.
Pin make_pin(const Catalog& catalog, const Question& question, const Config& changes, bool all_sizes);

}  // namespace tunefarm
