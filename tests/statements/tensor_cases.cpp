#include "tests/statements/tensor_cases.h"

namespace tunefarm::test {

std::vector<Template> tensor_core_templates() {
  return {
      {"tensor",
       "cuda",
       {{"TENSOR", Value(1)}},
       builtins({"gemm-half", "gemm-half-nt-scaled", "gemm-half-tn-batched-strided", "gemm-half-tt-padded"}),
       {{"m", "MB MS 16"}, {"n", "NB NV 16"}, {"k", "KL"}}},
  };
}

}  // namespace tunefarm::test
