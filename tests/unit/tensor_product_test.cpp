// The generated products' types, and what each card and size gets of their families.
#include <set>

#include "backends/cuda/architecture.h"
#include "common/names.h"
#include "kernels/builtin.h"
#include "problem/plan.h"
#include "search/problem_space.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

using testing::Contains;

Problem on_cuda(const std::string& name) { return load_problem(find_problem(name + "-cuda")); }

std::string setting_of(const Config& config, const std::string& name) {
  return std::ranges::find(config, name, &Config::value_type::first)->second.macro();
}

// Returns the configurations that a search tries after the default.
std::vector<Config> starts_on(int capability, const Problem& problem, const Sizes& sizes) {
  const Descriptor device = cuda::describe_architecture(capability);
  const Space space = space_of(problem, sizes, &device);
  std::vector<Config> configs;
  for (const Point& point : opening_of(problem, space).starts) configs.push_back(space.config_at(point));
  return configs;
}

const Sizes kLarge{{"m", 4096}, {"n", 4096}, {"k", 4096}};

TEST(TensorProduct, TypesAreWordsOfItsName) {
  EXPECT_EQ(name_on("cuda", "gemm-nt-float8"), "gemm-float8-nt-cuda");
  EXPECT_EQ(name_on("cuda", "gemm-to-half-float8_e4m3"), "gemm-float8-to-half-cuda");
  EXPECT_EQ(name_on("opencl", "gemm-half-to-float32"), "gemm-half");
  for (const char* name : {"gemm-half-bfloat16", "gemm-tf32-split", "gemm-split-float64", "gemm-to",
                           "gemm-to-nt", "gemm-to-half-to-bfloat16", "dot-to-half", "gemv-tf32"})
    EXPECT_FALSE(is_builtin(name)) << name;
}

TEST(TensorProduct, WhatCannotHaveATypeSaysWhy) {
  EXPECT_THAT(error_of([] { find_problem("gemm-float8"); }), HasSubstr("'a' is float8, which needs CUDA"));
  EXPECT_THAT(error_of([] { find_problem("gemm-split"); }), HasSubstr("needs CUDA"));
  const auto with_tf32 = [](const char* statement, const char* shapes) {
    return error_of([&] {
      kernels::generate({.statements = statement,
                         .shapes = shapes,
                         .is_cuda = true,
                         .float32_products = kernels::Float32Products::kTf32});
    });
  };
  EXPECT_THAT(with_tf32("y = 2*x", "x[n]"), HasSubstr("tf32 needs a matrix product"));
  EXPECT_THAT(with_tf32("C = A*A", "A[n, n] half"), HasSubstr("all factors of products in float32"));
  EXPECT_THAT(with_tf32("y = 2*x", "x[n] half bfloat16"), HasSubstr("'x' has a type already"));
}

TEST(TensorProduct, PlainFloat32NeverUsesTensorCores) {
  EXPECT_THAT(names_of(on_cuda("gemm").parameters), Not(Contains("FAMILY")));
}

TEST(TensorProduct, SplitHasTheTolerancesOfFloat32) {
  const auto tolerances_of = [](const Problem& problem) {
    const Argument& c = *std::ranges::find(problem.arguments, "c", &Argument::name);
    return c.atol->text() + " and " + c.rtol->text();
  };
  EXPECT_EQ(tolerances_of(on_cuda("gemm-split")), tolerances_of(on_cuda("gemm")));
  EXPECT_NE(tolerances_of(on_cuda("gemm-tf32")), tolerances_of(on_cuda("gemm")));
}

TEST(TensorProduct, AnActivationRunsItsProductOnceAndHasAUsefulTolerance) {
  // Their results reach 1 or more.
  for (const char* statement :
       {"Y = 1 / (1 + exp(-(X*trans(W) + b)))", "Y = tanh(X*trans(W) + b)",
        "Y = 0.5*(X*trans(W) + b) .* (1 + erf((X*trans(W) + b)*0.7071))",
        "Y = (X*trans(W) + b) ./ (1 + exp(-(X*trans(W) + b)))", "Y = tanh((X/s)*trans(W) + b)"}) {
    for (const char* type : {"half", "float8"}) {
      const Problem problem =
          load_problem(kernels::generate({.statements = statement,
                                          .shapes = fmt::format("X[m, k] {0}, W[n, k] {0}, b[n]", type),
                                          .is_cuda = true}));
      const Plan plan = plan_variant(problem, kLarge, starts_on(90, problem, kLarge).at(0),
                                     cuda::describe_architecture(90));
      ASSERT_EQ(plan.launches.size(), 1U) << statement;
      EXPECT_EQ(plan.launches[0].spec->kernel, "wgmma_1");
      const auto result =
          std::ranges::find_if(plan.arguments, [](const auto& each) { return each.spec->name == "Y"; });
      EXPECT_LT(result->atol.value() + result->rtol, 0.1) << statement << " of " << type;
    }
  }
}

TEST(TensorProduct, FactorsKeepBothSignsUnlessTheProductMustBePositive) {
  const auto has_either_sign = [](const char* statement) {
    const Problem problem = load_problem(
        kernels::generate({.statements = statement, .shapes = "A[n, n] float8", .is_cuda = true}));
    return std::ranges::find(problem.arguments, "A", &Argument::name)->has_either_sign;
  };
  EXPECT_TRUE(has_either_sign("C = A*trans(A) / s"));
  EXPECT_FALSE(has_either_sign("C = sqrt(A*trans(A))"));
  EXPECT_FALSE(has_either_sign("C = A*trans(A) ./ A"));
}

TEST(TensorProduct, EachCardStartsWithItsBestFamily) {
  const std::map<std::string, std::map<int, std::string>> firsts{
      {"gemm-half",
       {{70, "wmma"}, {75, "wmma"}, {80, "mma"}, {86, "mma"}, {90, "wgmma"}, {100, "mma"}, {120, "mma"}}},
      {"gemm-float8", {{86, "tiled"}, {89, "mma"}, {90, "wgmma"}}},
      {"gemm-split", {{75, "tiled"}, {86, "mma"}, {90, "wgmma"}}},
      {"gemm-float64", {{75, "tiled"}, {80, "mma"}, {90, "mma"}}}};
  for (const auto& [name, by_card] : firsts) {
    const Problem problem = on_cuda(name);
    for (const auto& [capability, family] : by_card) {
      const std::vector<Config> starts = starts_on(capability, problem, kLarge);
      EXPECT_EQ(setting_of(starts.at(0), "FAMILY"), family) << name << " on " << capability;
      EXPECT_EQ(setting_of(starts[0], "SPLIT"), "1");
      EXPECT_LT(starts.size(), 16U);
    }
  }
}

TEST(TensorProduct, EveryTypeHasValidStartsOnEveryCard) {
  for (const char* factors : {"half", "bfloat16", "float8", "tf32", "split", "float64"}) {
    for (const char* result : {"float32", "bfloat16", "float8"}) {
      const Problem problem = on_cuda(fmt::format("gemm-{}-to-{}-padded", factors, result));
      for (const int capability : {75, 89, 90})
        EXPECT_FALSE(starts_on(capability, problem, kLarge).empty()) << problem.name;
    }
  }
}

TEST(TensorProduct, ASkinnyProductStartsByFillingTheCard) {
  const std::vector<Config> starts =
      starts_on(90, on_cuda("gemm-half-nt"), {{"m", 64}, {"n", 1024}, {"k", 8192}});
  std::set<std::string> splits;
  for (size_t i = 0; i < 3; ++i)
    splits.insert(setting_of(starts.at(i), "FAMILY") + " " + setting_of(starts[i], "SPLIT"));
  EXPECT_THAT(splits, Contains("wgmma 8"));
}

TEST(TensorProduct, OnlyWhatTheCopyEngineCannotTakeIsCopied) {
  const auto kernels_at = [](const std::string& name, Sizes sizes) {
    const Problem problem = on_cuda(name);
    sizes.merge(Sizes(kLarge));
    const Config config = starts_on(90, problem, kLarge).at(0);
    std::vector<std::string> kernels;
    for (const BoundLaunch& launch :
         plan_variant(problem, sizes, config, cuda::describe_architecture(90)).launches)
      kernels.push_back(launch.spec->kernel);
    return kernels;
  };
  EXPECT_THAT(kernels_at("gemm-half", {{"m", 4095}}), ElementsAre("wgmma_1"));
  EXPECT_THAT(kernels_at("gemm-half", {{"k", 4095}}), ElementsAre("copy_a_1", "wgmma_1"));
  EXPECT_THAT(kernels_at("gemm-half-nt", {{"n", 50257}}), ElementsAre("wgmma_1"));
  EXPECT_THAT(kernels_at("gemm-float8", {}), ElementsAre("copy_b_1", "wgmma_1"));
  EXPECT_THAT(kernels_at("gemm-split-scaled", {}), ElementsAre("copy_a_1", "copy_b_1", "wgmma_1", "parts_1"));
}

}  // namespace
}  // namespace tunefarm::test
