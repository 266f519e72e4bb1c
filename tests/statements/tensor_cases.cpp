#include "tests/statements/tensor_cases.h"

namespace tunefarm::test {
namespace {

using Array = Eigen::ArrayXXd;

Array times(const Array& a, const Array& b) { return a.matrix() * b.matrix(); }

// A layer of a network: a bias for each column, an activation, and a residual in the other order.
Case layer(const std::string& type, kernels::Float32Products products = kernels::Float32Products::kPlain) {
  return {{.statements = "C = max(A*trans(B) + trans(repmat(bias, 1, m)), 0) + D",
           .shapes = "A[m, k] " + type + ", B[n, k] " + type + ", bias[n], D[m, n] col",
           .float32_products = products},
          [](Host& h) {
            const Array biases = h["bias"].transpose().replicate(h["A"].rows(), 1);
            h["C"] = (times(h["A"], h["B"].transpose()) + biases).max(0) + h["D"];
          }};
}

// An activation that uses its product twice, and a scale that divides.
Case silu(const std::string& type) {
  return {{"C = A*trans(B) ./ (1 + exp(-(A*trans(B)))) / s", "A[m, k] " + type + ", B[n, k] " + type},
          [](Host& h) {
            const Array sums = times(h["A"], h["B"].transpose());
            h["C"] = sums / (1 + (-sums).exp()) / h("s");
          }};
}

// Two products in one problem, of which one has a matrix for the whole batch.
Case two_products(const std::string& type_a, const std::string& type_b) {
  return {
      {"C = A*W; D = trans(P)*W", "A[batch, m, k] " + type_a + ", W[k, n] " + type_b + ", P[k, m] " + type_a},
      [](Host& h) {
        h["C"] = times(h["A"], h["W"]);
        h["D"] = times(h["P"].transpose(), h["W"]);
      }};
}

// Returns the forms of each width of factors. Between them each width has every transposition.
std::map<std::string, std::vector<Case>> forms_by_width() {
  std::map<std::string, std::vector<Case>> forms{
      {"half",
       builtins({"gemm-half", "gemm-bfloat16-to-bfloat16-nt-scaled", "gemm-half-to-half-tn-batched-strided",
                 "gemm-bfloat16-tt-padded", "gemm-bfloat16-col-batched-scaled-strided"})},
      {"float8", builtins({"gemm-float8-to-bfloat16-nt", "gemm-float8_e5m2-tn-batched-strided",
                           "gemm-float8-to-float8-scaled", "gemm-float8-to-float8_e5m2-tt-padded"})},
      {"tf32",
       builtins({"gemm-tf32", "gemm-tf32-nt-scaled", "gemm-tf32-tn-batched-strided", "gemm-tf32-tt-padded"})},
      {"split", builtins({"gemm-split", "gemm-split-nt-scaled", "gemm-split-tn-batched-strided",
                          "gemm-split-to-half-tt-padded"})},
      {"float64", builtins({"gemm-float64", "gemm-float64-nt-scaled", "gemm-float64-tn-batched-strided",
                            "gemm-float64-tt-padded"})}};
  forms["half"].push_back(layer("bfloat16"));
  forms["half"].push_back(two_products("bfloat16", "bfloat16"));
  forms["half"].push_back(silu("half"));
  forms["float8"].push_back(silu("float8"));
  forms["float8"].push_back(two_products("float8_e4m3", "float8_e5m2"));
  forms["split"].push_back(layer("", kernels::Float32Products::kSplit));
  return forms;
}

}  // namespace

std::vector<TensorTemplate> tensor_core_templates() {
  const std::map<std::string, std::string> by_warps{{"m", "MB MS 16"}, {"n", "NB NV 16"}, {"k", "KL"}};
  const std::map<std::string, std::string> by_warpgroups{
      {"m", "CONSUMERS SLABS CLUSTER 64"}, {"n", "BN"}, {"k", "BUFFERS 64"}};
  const auto family = [](const char* name) { return Config{{"FAMILY", Value(std::string(name))}}; };

  std::vector<TensorTemplate> all{{{"wmma", "cuda", family("wmma"),
                                    builtins({"gemm-half", "gemm-half-to-half-nt-scaled",
                                              "gemm-half-tn-batched-strided", "gemm-half-tt-padded"}),
                                    by_warps},
                                   "turing"}};
  for (const auto& [width, forms] : forms_by_width()) {
    all.push_back({{"mma-" + width, "cuda", family("mma"), forms, by_warps}, "hopper"});
    if (width == "float64") {
      all.push_back({{"mma-float64-ampere", "cuda", family("mma"), forms, by_warps}, "ampere"});
    } else {
      all.push_back({{"wgmma-" + width, "cuda", family("wgmma"), forms, by_warpgroups}, "hopper"});
    }
  }
  return all;
}

}  // namespace tunefarm::test
