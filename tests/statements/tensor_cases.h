#pragma once

#include "tests/statements/cases.h"

namespace tunefarm::test {

// A family of products on tensor cores, for one width of factors. Its forms share their space.
struct TensorTemplate {
  Template tested;
  std::string generation;  // of the cards that it is for; any later card runs its kernels too
};
std::vector<TensorTemplate> tensor_core_templates();

}  // namespace tunefarm::test
