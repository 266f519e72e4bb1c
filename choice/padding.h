#pragma once

#include <optional>

#include "choice/chain.h"

namespace tunefarm {

// Sizes that are rounded up to the multiples that variants need, and what that wastes.
struct Padding {
  Sizes multiples;  // the least common multiple for each size that needs one
  Sizes padded;
  double wasted_memory = 0;  // 0.1 is 10% more bytes of inputs and outputs
  std::optional<double> wasted_flops;
};

// Rounds `sizes` up to suit every variant of the answer's portfolio or, without one, the answer and the
// model's winner at the nearest size. Returns nothing if the problem declares no multiples, or if the answer
// or the sizes are not the problem's. `choice` must have an answer, but it may be for other sizes. Throws
// InputError.
std::optional<Padding> padding_for(const Catalog& catalog, const Choice& choice, const Sizes& sizes);

}  // namespace tunefarm
