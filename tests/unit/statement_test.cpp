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
  for (const Mistake& mistake :
       std::vector<Mistake>{{"y = sqr(x)", "did you mean 'sqrt'", 4},
                            {"y = x * x", "x .* y, dot(x, y) or outer(x, y)", 6},
                            {"y = x + A*x", "needs equal shapes", 6},
                            {"B = outer(x, x) + x", "write as_row(x) if element [i, j] is to get x[j]", 16},
                            {"B = trans(A) - reduce_rows<max>(A)", "a column, and as_row would turn it", 13},
                            {"B = A + as_col(x)", "a column, and as_row would turn it", 6},
                            {"S = outer(x, x); B = S - reduce_rows<max>(S) .* x", "in more than one way", 23},
                            {"B = as_row(x) + x + A", "may lie either way", 14},
                            {"y = A * as_row(x)", "which '*' is not; .* is", 6},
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

TEST(Statement, RowsThatUseTheirOwnTotalsTakeOnePass) {
  for (const auto& [statements, shapes] : std::vector<std::pair<std::string, std::string>>{
           {"P = exp(A - repmat(reduce_rows<max>(A), 1, n)); P = P ./ repmat(reduce_rows<sum>(P), 1, n)",
            "A[m, n]"},
           {"R += X; s = sqrt(reduce_rows<sum>(R .* R)); X = R ./ s .* w",
            "X[m, n], R[m, n] ld=p, w[n] half"},
           {"y = log(reduce_rows<sum>(exp(X - reduce_rows<max>(X))))", "X[batch, m, n]"},
           {"y = A*x; A -= outer(y, x)", "A[m, n], x[n]"},
           {"A -= reduce_cols<min>(A)", "A[n, n] col"}}) {
    EXPECT_THAT(kernels_of(statements, shapes), ElementsAre("one_pass_1")) << statements;
  }
  EXPECT_THAT(kernels_of("B = A ./ reduce_rows<sum>(A) * norm2(x); s = reduce<max>(B)", "A[m, n], x[n]"),
              ElementsAre("stream_1", "scalars_1", "one_pass_2", "stream_3", "scalars_3"));
  EXPECT_THAT(kernels_of("S = Q*trans(K); S -= reduce_rows<max>(S); O = S*K", "Q[m, d], K[n, d]"),
              ElementsAre("tiled_1", "one_pass_2", "tiled_3"));
  // These need the totals of other rows, or have rows that do not lie along memory.
  EXPECT_THAT(kernels_of("A -= as_row(reduce_rows<min>(A))", "A[n, n]"), ElementsAre("rows_1", "stream_2"));
  EXPECT_THAT(kernels_of("A -= reduce_cols<min>(A)", "A[m, n]"),
              ElementsAre("columns_1", "slices_1", "stream_2"));
}

TEST(Statement, AVectorInAProductsEpilogueNeedsNoKernel) {
  EXPECT_THAT(kernels_of("C = max(A*B + bias, 0) .* gain", "A[batch, m, k], B[k, n], bias[n], gain[m]"),
              ElementsAre("tiled_1"));
}

TEST(Statement, ACpuSearchesNoShapesForGpusButTheDefault) {
  Descriptor cpu = small_gpu();
  cpu.type = "cpu";
  cpu.limits.local_memory = 1 << 20;
  for (const std::string name : {"dot", "gemv", "gemv-t", "transpose", "gemm", "softmax"}) {
    const Problem problem = load_problem(find_problem(name));
    const Space space = space_of(problem, problem.main_size, &cpu);
    const Opening opening = opening_of(problem, space);
    EXPECT_EQ(opening.note, "") << name;
    EXPECT_GE(opening.starts.size(), 3) << name;
    Random random(1);
    for (const Point& point : space.samples(random, 100)) {
      const Plan plan = plan_variant(problem, problem.main_size, space.config_at(point), cpu);
      EXPECT_EQ(plan.launches.at(0).local.at(0) > 1, point == opening.baseline)
          << to_string(space.config_at(point));
    }
  }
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
  for (const std::string name : {"softmax", "rmsnorm-strided-half", "layernorm-float64-batched"}) {
    const Problem problem = load_problem(find_problem(name));
    EXPECT_EQ(opening_of(problem, space_of(problem, problem.main_size, &device)).note, "") << name;
  }
}

TEST(Statement, TheKnownBlocksAreAmongGemmsStarts) {
  const Problem gemm = load_problem(find_problem("gemm"));
  for (const auto& [vendor, blocks] :
       {std::pair{"amd", "16 64 256, 4 2 4"}, {"nvidia", "16 128 128, 8 4 2"}}) {
    Descriptor device = small_gpu();
    device.vendor = vendor;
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
  EXPECT_THAT(file_of({"y = exp(A*x)", "A[m, k], x[k]"}), testing::ContainsRegex("rtol = [^\n]*k\\*\\*1.5"));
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
  EXPECT_FALSE(is_builtin("softmax-padded"));
}

}  // namespace
}  // namespace tunefarm::test
