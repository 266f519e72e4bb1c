#pragma once

#include <optional>

#include "choice/chain.h"

namespace tunefarm {

struct Padding {
  Sizes multiples;  // the least common ones, of the sizes that need any
  Sizes padded;
  double wasted_memory = 0;  // 0.1 is 10% more bytes of inputs and outputs
  std::optional<double> wasted_flops;
};

// The smallest sizes from `sizes` on that suit every variant of the answer's portfolio or, without one, the
// answer and the model's winner at the nearest size. Nothing where the problem declares no multiples. There
// must be an answer, but it may be for other sizes. Throws InputError.
std::optional<Padding> padding_for(const Catalog& catalog, const Choice& choice, const Sizes& sizes);

}  // namespace tunefarm
