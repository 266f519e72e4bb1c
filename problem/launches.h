#pragma once

#include "problem/problem.h"
#include "problem/vocabulary.h"

namespace tunefarm {

enum class LaunchOf : uint8_t { kVariant, kReference };

// Its `shared_memory` becomes a "local" argument of the problem. Throws InputError.
Launch read_launch(const Field& table, LaunchOf owner, const Vocabulary& names, Problem& problem);

}  // namespace tunefarm
