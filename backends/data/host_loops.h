#pragma once

#include <cstddef>

#include "backends/data/portable.h"

// The host's counterparts of the kernels in kernels.c, as vectorized loops on one thread.
namespace tunefarm::data {

// Elements that are generated, or lie in the host's memory. With neither, they are zeros.
struct LoopOperand {
  const Pattern* pattern = nullptr;
  const char* bytes = nullptr;
  size_t first_index = 0;  // of the element at `bytes`
};

struct LoopOperands {
  LoopOperand found;
  LoopOperand expected;
  LoopOperand initial;
};

// Writes the pattern's elements from `begin` up to `end` to `to`.
void generate(const Pattern& pattern, size_t begin, size_t end, char* to);
// Returns the tally of the elements from `begin` up to `end`.
Tally tally_up(const Question& question, const LoopOperands& operands, size_t begin, size_t end);

}  // namespace tunefarm::data
