// What a problem file says only for CUDA.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "problem/plan.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

Problem cuda_problem(const std::string& arguments, const std::string& launch = "global = [1]",
                     const Method& method = {}) {
  const std::string toml = R"(source = "k.cu"
[arguments]
byte = { type = "int8", value = 1 }
real = { type = "float64", value = 1 }
x = { type = "half", count = 4096, access = "read" }
out = { type = "half", count = 1, access = "write" }
)" + arguments + "\n[[launch]]\nkernel = \"k\"\narguments = [\"it\"]\n" +
                           launch;
  return load_scale({{"scale.toml", toml}, {"k.cu", ""}}, {.method = method});
}

TEST(CudaProblem, AStructIsLaidOutAsInC) {
  struct Inner {
    double real;
    int8_t byte;
  };
  struct alignas(64) Outer {
    int8_t byte;
    Inner inner;
    int8_t again;
    void* x;
  };
  const Problem problem = cuda_problem(R"(inner = { struct = ["real", "byte"] }
it = { struct = ["byte", "inner", "byte", "x"], align = 64 })");
  std::vector<size_t> offsets;
  for (const Argument::Part& part : problem.arguments.back().parts) offsets.push_back(part.offset);
  EXPECT_THAT(offsets, ElementsAre(0, offsetof(Outer, inner), offsetof(Outer, again), offsetof(Outer, x)));
  EXPECT_EQ(plan_variant(problem, {}, {}, small_gpu()).arguments.back().bytes(), sizeof(Outer));
  EXPECT_THAT(problem.launches()[0].uses, testing::UnorderedElementsAre(0, 1, 2, 4, 5));
}

TEST(CudaProblem, GridsAndTensorMapsAreCompleted) {
  const Problem problem = cuda_problem(R"(it = { tensor_map = "x", shape = [32, 16, 8], box = [8, 4, 1] })",
                                       "global = [100, 3]\nblock = [32]\ncluster = [3]");
  const Plan plan = plan_variant(problem, {}, {}, small_gpu());
  EXPECT_THAT(plan.arguments.back().map->strides, ElementsAre(64, 1024));
  EXPECT_THAT(plan.launches[0].global, ElementsAre(6 * 32, 3));
  EXPECT_THAT(plan.launches[0].cluster, ElementsAre(3, 1));
}

TEST(CudaProblem, WhateverDecidesAResultIsInItsKey) {
  const std::string map = R"(it = { tensor_map = "x", shape = [64, 32], box = [8, 4])";
  const std::string launch = "grid = [2]\nblock = [1]\n";
  std::set<std::string> keys;
  const std::vector<Problem> problems{cuda_problem(map + " }", launch),
                                      cuda_problem(map + ", swizzle = 32 }", launch),
                                      cuda_problem(map + ", offset = 16 }", launch),
                                      cuda_problem(map + ", when = \"0\" }", launch),
                                      cuda_problem(map + ", strides = [256] }", launch),
                                      cuda_problem(map + " }", launch + "cluster = [2]"),
                                      cuda_problem(map + " }", launch + "shared_memory = 1"),
                                      cuda_problem(map + " }", launch + "constants = { c = \"x\" }"),
                                      cuda_problem(map + " }", launch + "constants = { c = \"real\" }"),
                                      cuda_problem(map + " }", launch, {"energy"}),
                                      cuda_problem(map + " }", launch, {.cold_cache = true}),
                                      cuda_problem(R"(it = { struct = ["x", "real"] })", launch),
                                      cuda_problem(R"(it = { struct = ["real", "x"] })", launch)};
  for (const Problem& problem : problems) keys.insert(trial_key(problem, {}, {}, small_gpu()));
  EXPECT_EQ(keys.size(), problems.size());
}

TEST(CudaProblem, MistakesNameTheirPlaceAndCause) {
  const auto error = [](const std::string& arguments, const std::string& launch = "global = [1]") {
    return error_of([&] { plan_variant(cuda_problem(arguments, launch), {}, {}, small_gpu()); });
  };
  const std::string plain = R"(it = { struct = ["x"] })";
  EXPECT_THAT(error(R"(it = { struct = ["it"] })"),
              AllOf(HasSubstr("scale.toml:7"), HasSubstr("only those above it")));
  EXPECT_THAT(error("it = { struct = [] }"), HasSubstr("needs a member"));
  EXPECT_THAT(error(R"(it = { struct = ["x"], align = 3 })"), HasSubstr("a power of two"));
  EXPECT_THAT(error(R"(it = { tensor_map = "real", shape = [1], box = [1] })"),
              HasSubstr("'real' is no buffer"));
  EXPECT_THAT(error(R"(it = { tensor_map = "x", shape = [8, 8], box = [8] })"), HasSubstr("but 'box' has 1"));
  EXPECT_THAT(error(R"(it = { tensor_map = "x", shape = [64, 65], box = [8, 1] })"),
              HasSubstr("spans 8320 bytes, but 'x' has 8192"));
  EXPECT_THAT(error(R"(it = { tensor_map = "x", shape = [64, 64], box = [8, 1], offset = 16 })"),
              HasSubstr("spans 8208 bytes"));
  EXPECT_THAT(error(R"(it = { tensor_map = "x", shape = [8], box = [8], swizzle = 1 })"),
              HasSubstr("one of 0, 32, 64, 128"));
  EXPECT_THAT(error(plain, "global = [1]\nconstants = { c = \"out\" }"), HasSubstr("not 'out'"));
  EXPECT_THAT(error(plain, "global = [1]\nconstants = { \"c\\n#include <x>\" = \"x\" }"),
              HasSubstr("is not a name"));
  EXPECT_THAT(error(plain, "grid = [1]\nblock = [1]\nlocal = [1]"), HasSubstr("another name for 'local'"));
  EXPECT_THAT(error(plain, "grid = [1]"), HasSubstr("but 'block' has 0"));
  std::string doubling = "s0 = { struct = [\"byte\"] }\n";
  for (int level = 1; level < 40; ++level)
    doubling += fmt::format("s{0} = {{ struct = [\"s{1}\", \"s{1}\"] }}\n", level, level - 1);
  EXPECT_THAT(error(doubling), HasSubstr("passes the limit"));
  EXPECT_THAT(error_of([] { scale_with("local =", "cluster = [1]\nlocal ="); }),
              HasSubstr("'cluster' is only for CUDA"));
  EXPECT_THAT(error_of([] { scale_with("float32", "float8_e4m3"); }), HasSubstr("only for CUDA"));
}

TEST(CudaProblem, EightBitRealsRoundToTheNearestEven) {
  const auto code_of = [](ElementType type, WideNumber number) {
    char code = 0;
    traits_of(type).store(number, &code);
    return static_cast<unsigned char>(code);
  };
  using enum ElementType;
  for (const ElementType type : {kFloat8E4m3, kFloat8E5m2}) {
    const auto number_of = [&](int code) {
      const auto byte = static_cast<char>(code);
      return traits_of(type).load(&byte);
    };
    for (int code = 0; code < 256; ++code) {
      if (std::isnan(number_of(code))) continue;
      EXPECT_EQ(code_of(type, number_of(code)), code);
      if (std::isfinite(number_of(code)) && std::isfinite(number_of(code + 1))) {
        EXPECT_EQ(code_of(type, (number_of(code) + number_of(code + 1)) / 2), code + code % 2);
      }
    }
    EXPECT_TRUE(std::isnan(number_of(static_cast<int>(traits_of(type).signalling_nan))));
  }
  EXPECT_EQ(traits_of(kFloat8E4m3).highest, 448);
  EXPECT_EQ(traits_of(kFloat8E5m2).highest, 57344);
  EXPECT_EQ(code_of(kFloat8E4m3, 1), 0x38);
  EXPECT_EQ(code_of(kFloat8E4m3, 0x1p-9L), 1);
  EXPECT_EQ(code_of(kFloat8E5m2, -1), 0xbc);
  EXPECT_EQ(code_of(kFloat8E5m2, INFINITY), 0x7c);
}

}  // namespace
}  // namespace tunefarm::test
