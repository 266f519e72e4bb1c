#pragma once

#include "common/random.h"
#include "layout/model.h"

namespace tunefarm {

// For each tensor, the choices that it may take. The first is the one that it has.
using Candidates = std::vector<layout::Choices>;

struct Elimination {
  layout::Choices choices;  // never worse than those that the tensors had
  bool is_exact = true;     // and then the best of all
};

// Minimises the sum of the terms by taking out one tensor after another, each for a table over its
// neighbours. Where every such step would pass `most_entries`, a tensor keeps the choice that it has.
// `counts` are the terms' own numbers of choices.
Elimination eliminate(const std::vector<layout::Term>& terms, const std::vector<size_t>& counts,
                      const Candidates& candidates, size_t most_entries, Random& random);

}  // namespace tunefarm
