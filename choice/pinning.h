#pragma once

#include "choice/chain.h"

namespace tunefarm {

// Returns a pin of the current answer, with `changes` applied to its settings. The catalog must have its
// measurements. Throws InputError if the configuration cannot run there, has failed there or is known to be
// wrong, and std::runtime_error if there is no answer.
Pin make_pin(const Catalog& catalog, const Question& question, const Config& changes, bool all_sizes);

}  // namespace tunefarm
