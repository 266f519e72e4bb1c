#pragma once

#include "problem/problem.h"
#include "problem/vocabulary.h"

namespace tunefarm {

enum class LaunchOf : uint8_t { kVariant, kReference };

// Reads one launch of the variant or the reference. If it has `shared_memory`, a "local" argument of that
// size is added to the problem. Throws InputError.
Launch read_launch(const Field& table, LaunchOf owner, const Vocabulary& names, Problem& problem);

}  // namespace tunefarm
