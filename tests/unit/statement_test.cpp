// The statement language, and the problems that are made of it. tests/statements runs their kernels.
#include "common/system.h"
#include "kernels/builtin.h"
#include "search/problem_space.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

Problem generated(const std::string& statements, const std::string& shapes) {
  return load_problem(kernels::generate({statements, shapes}));
}

std::vector<std::string> kernels_of(const std::string& statements, const std::string& shapes) {
  const Problem problem = generated(statements, shapes);
  const Descriptor device = small_gpu();
  const Space space = space_of(problem, problem.main_size, &device);
  const Config baseline = space.config_at(opening_of(problem, space).baseline);
  std::vector<std::string> names;
  for (const BoundLaunch& launch : plan_variant(problem, problem.main_size, baseline, device).launches)
    names.push_back(launch.spec->kernel);
  return names;
}

TEST(Statement, TheManualHasTheList) {
  EXPECT_THAT(read_file(TUNEFARM_SOURCE "/docs/statements.md", 1 << 20),
              HasSubstr("<!-- list -->\n" + supported_list() + "<!-- end of list -->"));
}

TEST(Statement, AMistakeHasACaretUnderItsPlace) {
  struct Mistake {
    std::string statement;
    std::string cause;
    size_t column;
  };
  for (const Mistake& mistake : std::vector<Mistake>{{"y = sqr(x)", "did you mean 'sqrt'", 4},
                                                     {"y = x * x", "x .* y, dot(x, y) or outer(x, y)", 6},
                                                     {"y = x + A", "needs equal shapes", 6},
                                                     {"y = x * A", "the inner extents differ", 6},
                                                     {"y = A'*x", "write trans(A)", 5},
                                                     {"y = x^2", "write pow(a, b)", 5},
                                                     {"y = (x + 1", "expected ')', but it ends here", 10},
                                                     {"y = diag(A)", "a square matrix", 4},
                                                     {"s = reduce<mean>(x)", "unknown reduction 'mean'", 11},
                                                     {"s = dot(z, z)", "unless --shape declares it", 4},
                                                     {"x = A", "is given a matrix [m, n]", 2},
                                                     {"n = 1", "'n' is a size", 0},
                                                     {"y = x[0]", "elements cannot be picked", 5},
                                                     {"y = x\"", "no part of the language", 5}}) {
    EXPECT_THAT(error_of([&] { generated(mistake.statement, "x[n], A[m, n]"); }),
                AllOf(HasSubstr("--statement"), HasSubstr(mistake.cause),
                      testing::EndsWith("\n  " + mistake.statement + "\n  " +
                                        std::string(mistake.column, ' ') + "^")));
  }
  EXPECT_THAT(error_of([] { generated("y = x", "x[n] colum"); }),
              HasSubstr("--shape: unknown attribute 'colum'"));
  EXPECT_THAT(error_of([] { generated("y = x", "X[n]"); }), HasSubstr("no statement uses 'X'"));
}

TEST(Statement, WhatPassesALimitIsRefused) {
  const auto repeated = [](const std::string& text, int times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
  };
  for (const auto& [statement, limit] :
       std::map<std::string, std::string>{{"y = " + repeated("(", 5000) + "x", "nested more than 64"},
                                          {"y = x" + repeated("+x", 100), "more than 64 operations deep"},
                                          {repeated("y = x;", 65), "64 statements"},
                                          {"y = x" + repeated(" ", 70'000), "64 KiB"}}) {
    EXPECT_THAT(error_of([text = statement] { generated(text, "x[n]"); }), HasSubstr(limit));
  }
}

TEST(Statement, TextMayBeTypedInManyWays) {
  const std::string name = generated("y = a*x + y; s = dot(y, y)", "x[n], y[n]").name;
  EXPECT_EQ(
      generated("\xEF\xBB\xBF\r\ny = a * x +\r\n  y  # in place\r\n\r\ns=dot(y,y);\r\n", "x[n]; y[ n ]").name,
      name);
  EXPECT_NE(generated("y = a*x - y; s = dot(y, y)", "x[n], y[n]").name, name);
}

TEST(Statement, StatementsArePackedUntilOneNeedsAFinishedResult) {
  EXPECT_THAT(kernels_of("y = a*x + y; s = dot(y, y); t = dot(x, y)", "x[n], y[n]"),
              ElementsAre("stream_1", "scalars_1"));
  EXPECT_THAT(kernels_of("s = dot(x, x); t = norm1(x); y = x / s", "x[n]"),
              ElementsAre("stream_1", "scalars_1", "stream_2"));
  EXPECT_THAT(kernels_of("y = A*x; z = B*x + y", "A[m, n], B[m, n], x[n]"), ElementsAre("rows_1"));
  EXPECT_THAT(kernels_of("y = A*x; z = A*y", "A[n, n], x[n]"), ElementsAre("rows_1", "rows_2"));
  EXPECT_THAT(kernels_of("C = max(2*A*B + C, 0)", "A[m, k], B[k, n]"), ElementsAre("tiled_1"));
}

TEST(Statement, LocalMemoryIsSharedOutByTheDevicesLimit) {
  std::string statements;
  for (int i = 0; i < 30; ++i) statements += fmt::format("s{0} = dot(x, x + {0});", i);
  const Problem problem = generated(statements, "x[n]");
  const Config wide{{"LANES", Value(1)},
                    {"CHAINS", Value(1)},
                    {"BLOCK", Value(256)},
                    {"GROUPS", Value(8)},
                    {"CONTIGUOUS", Value(0)}};
  Descriptor device = small_gpu();
  for (const auto& [kibibytes, together] : {std::pair{16, "15"}, {48, "30"}}) {
    device.limits.local_memory = kibibytes << 10;
    EXPECT_THAT(plan_variant(problem, problem.main_size, wide, device).macros,
                HasSubstr(fmt::format("TOGETHER_1 {}\n", together)));
  }
}

TEST(Statement, EachBuiltinHasItsDefaultOnTheSmallestGpu) {
  Descriptor device = small_gpu();
  device.limits.local_memory = 16 << 10;
  device.limits.has_float64 = true;
  for (const std::string name : {"axpy", "dot", "nrm2", "gemv", "gemv-t", "ger", "gemm", "transpose"}) {
    for (const char* form : {"", "-float64", "-padded", "-strided-half"}) {
      const Problem problem = load_problem(find_problem(name + form));
      EXPECT_EQ(opening_of(problem, space_of(problem, problem.main_size, &device)).note, "") << problem.name;
    }
  }
}

TEST(Statement, TheKnownBlocksAreAmongGemmsStarts) {
  const Problem gemm = load_problem(find_problem("gemm"));
  for (const auto& [vendor, type, blocks] : {std::tuple{"amd", "gpu", "16 64 256, 4 2 4"},
                                             {"nvidia", "gpu", "16 128 128, 8 4 2"},
                                             {"intel", "cpu", "64 64 128, 4 4 128"}}) {
    Descriptor device = small_gpu();
    device.vendor = vendor;
    device.type = type;
    const Space space = space_of(gemm, gemm.main_size, &device);
    std::map<std::string, int64_t> at;
    for (const auto& [name, value] : space.config_at(opening_of(gemm, space).starts.back()))
      at[name] = value.integer();
    const int64_t ns = at["NV"] * at["VW"];
    EXPECT_EQ(fmt::format("{} {} {}, {} {} {}", at["MB"] * at["MS"], at["KL"], at["NB"] * ns, at["MS"],
                          at["KS"], ns),
              blocks);
  }
}

std::string file_of(const kernels::Request& request) {
  const ProblemFiles files = kernels::generate(request);
  return *files.entries().at(files.main()).contents;
}

TEST(Statement, InputsArePositiveWhereADomainNeedsThat) {
  for (const char* statement :
       {"s = sqrt(dot(x, y))", "s = dot(x, x) / dot(x, y)", "s = dot(x, y); z = log(s) * x"})
    EXPECT_THAT(file_of({statement, "x[n], y[n]"}), testing::Not(HasSubstr("either_sign"))) << statement;
  for (const char* statement : {"z = y / norm2(x)", "s = dot(x, y) / dot(x, x)", "z = y ./ (1 + exp(x)) / n"})
    EXPECT_THAT(file_of({statement, "x[n], y[n]"}), HasSubstr("either_sign")) << statement;
}

TEST(Statement, AnExponentialsToleranceGrowsWithItsSum) {
  EXPECT_THAT(file_of({"C = exp(A*B)", "A[m, k], B[k, n]"}),
              testing::ContainsRegex("rtol = [^\n]*k\\*\\*1.5"));
}

TEST(Statement, WhatCouldNotBeVerifiedIsRefused) {
  EXPECT_THAT(error_of([] { generated("s = dot(x, x)", "x[100000]"); }), HasSubstr("name the extent"));
  EXPECT_THAT(
      error_of([] { kernels::generate({.statements = "y = 2*x", .shapes = "x[1000]", .is_padded = true}); }),
      HasSubstr("'1000' is not"));
}

TEST(Statement, EveryLayoutKeepsItsSizesToVerifyAt) {
  const Descriptor device = small_gpu();
  for (const Problem& problem :
       {load_problem(find_problem("gemm-strided-padded")),
        load_problem(find_problem("gemm-batched-strided-padded")),
        generated("y = A*x", "A[m, n] ld=1024, x[n]"), generated("y = 2*x", "x[m*n]"),
        generated("C = A*trans(B)", "A[h, m, d] ld=h*d stride=d, B[h, n, d] ld=h*d stride=d")}) {
    const Space space = space_of(problem, problem.main_size, &device);
    const Config baseline = space.config_at(opening_of(problem, space).baseline);
    EXPECT_EQ(allowed_check_sizes(problem, problem.main_size, baseline, device).size(), 4) << problem.name;
    EXPECT_GT(problem.bytes->number(scope_of(problem.main_size)), 1e6) << problem.name;
  }
}

TEST(Statement, AnyScalarThatIsZeroKeepsItsTargetFromBeingRead) {
  const ProblemFiles files = kernels::generate({"y = x + (1 - t)*y", "x[n], y[n]", "blend"});
  EXPECT_THAT(*files.entries().at("blend.cl").contents, HasSubstr("== 0 ? (real)0"));
}

TEST(Statement, ABuiltinHasOneStoredName) {
  EXPECT_EQ(name_on("opencl", "gemm-nt-float64"), "gemm-float64-nt");
  EXPECT_EQ(name_on("cuda", "gemm-nn-float32@energy"), "gemm-cuda@energy");
  EXPECT_EQ(name_on("cuda", "mine"), "mine");
  EXPECT_THAT(error_of([] { find_problem("dot-nt"); }), HasSubstr("dot has no such form"));
  EXPECT_FALSE(is_builtin("gemm-float32-float64") || is_builtin("gemm-nn-nt"));
}

}  // namespace
}  // namespace tunefarm::test
