// What a variant's runs at derived sizes allow to be said of all others.
#include "problem/awkward_sizes.h"

#include "common/random.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

using IsRight = std::function<bool(int64_t m, int64_t n)>;

Problem matrix_problem(const std::string& top = "", const std::string& sizes = "m = 768\nn = 768") {
  ProblemFiles files("", "p.toml");
  files.add("k.cl", "");
  files.add("p.toml", top + "\nsource = 'k.cl'\n[sizes]\n" + sizes + R"(
[parameters]
TILE = [48]
[arguments]
x = { type = "float32", count = "m * n", access = "readwrite" }
[[launch]]
kernel = "k"
arguments = ["x"]
global = ["m"])");
  return load_problem(std::move(files));
}

SizeCoverage coverage_of(const Problem& problem, const IsRight& is_right,
                         const IsRight& can_judge = nullptr) {
  return explore_sizes(
      problem, problem.main_size, {{"TILE", Value(48)}}, Descriptor(), [&](const Sizes& sizes) {
        if (can_judge && !can_judge(sizes.at("m"), sizes.at("n"))) return SizeVerdict::kUnknown;
        return is_right(sizes.at("m"), sizes.at("n")) ? SizeVerdict::kPassed : SizeVerdict::kFailed;
      });
}

bool covers(const SizeCoverage& coverage, int64_t m, int64_t n) {
  return coverage.condition &&
         Expression(*coverage.condition, Place()).evaluate(scope_of({{"m", m}, {"n", n}})).truth();
}

TEST(AwkwardSizes, ARightVariantCoversAllInFewRuns) {
  const SizeCoverage coverage = coverage_of(matrix_problem(), [](int64_t, int64_t) { return true; });
  EXPECT_EQ(coverage.condition, "True");
  EXPECT_LE(coverage.passed.size(), 6);
}

TEST(AwkwardSizes, NoSizeAtWhichAVariantIsWrongIsCovered) {
  const std::vector<IsRight> faults{[](int64_t m, int64_t n) { return m % 4 != 0 || n % 4 == 0; },
                                    [](int64_t, int64_t n) { return n % 4 == 0; },
                                    [](int64_t m, int64_t) { return m % 48 == 0; },
                                    [](int64_t m, int64_t) { return m % 3 == 0; },
                                    [](int64_t, int64_t n) { return n % 8 <= 1; },
                                    [](int64_t, int64_t n) { return n % 16 != 1; },
                                    [](int64_t m, int64_t) { return m >= 40; },
                                    [](int64_t m, int64_t n) { return m == n; },
                                    [](int64_t m, int64_t n) { return m <= n; },
                                    [](int64_t m, int64_t n) { return m >= n; },
                                    [](int64_t, int64_t n) { return n == 768; },
                                    [](int64_t m, int64_t n) { return m % 256 + n % 2 == 0; }};
  for (size_t fault = 0; fault < faults.size(); ++fault) {
    const SizeCoverage coverage = coverage_of(matrix_problem(), faults[fault]);
    EXPECT_FALSE(coverage.failed.empty()) << fault;
    Random random(fault);
    for (int asked = 0; asked < 3000; ++asked) {
      const int64_t step = int64_t{1} << random.below(8);
      const auto m = static_cast<int64_t>(1 + random.below(60)) * step;
      const auto n = static_cast<int64_t>(1 + random.below(60)) * step;
      ASSERT_TRUE(faults[fault](m, n) || !covers(coverage, m, n))
          << fault << " at " << m << ", " << n << ": " << *coverage.condition;
    }
  }
}

TEST(AwkwardSizes, AVariantThatNeedsATileCoversItsMultiples) {
  const auto by_four =
      coverage_of(matrix_problem("", "m = 1024\nn = 1024"), [](int64_t, int64_t n) { return n % 4 == 0; });
  EXPECT_EQ(by_four.condition, "m % 4 == 0 and n % 4 == 0");
  EXPECT_TRUE(covers(coverage_of(matrix_problem(), [](int64_t m, int64_t) { return m % 48 == 0; }), 96, 480));
}

TEST(AwkwardSizes, AReferenceThatCannotRunCostsOnlyThatSize) {
  const SizeCoverage coverage = coverage_of(
      matrix_problem("", "m = 1024\nn = 1024"), [](int64_t, int64_t) { return true; },
      [](int64_t m, int64_t) { return m % 8 == 0; });
  EXPECT_THAT(coverage.failed, IsEmpty());
  EXPECT_TRUE(covers(coverage, 8, 16));
  EXPECT_FALSE(covers(coverage, 9, 16));
}

TEST(AwkwardSizes, NoneIsTriedThatTheConstraintsExclude) {
  const SizeCoverage coverage = coverage_of(matrix_problem("constraints = ['m % TILE == 0']"),
                                            [](int64_t m, int64_t) { return m % 48 == 0; });
  EXPECT_THAT(coverage.failed, IsEmpty());
  EXPECT_TRUE(covers(coverage, 96, 96));
}

TEST(AwkwardSizes, AShortDimensionIsVariedToo) {
  const Problem problem = matrix_problem("", "m = 1\nn = 4096");
  EXPECT_EQ(coverage_of(problem, [](int64_t, int64_t) { return true; }).condition, "True");
  EXPECT_EQ(coverage_of(problem, [](int64_t m, int64_t) { return m == 1; }).condition, "m == 1");
  EXPECT_EQ(coverage_of(problem, [](int64_t m, int64_t) { return m != 0; }).condition, "m >= 1");
}

TEST(AwkwardSizes, ARoundSizeIsTriedWhereTheTunedOneHasATail) {
  const SizeCoverage coverage =
      coverage_of(matrix_problem("", "m = 1\nn = 5000"), [](int64_t, int64_t n) { return n % 16 != 0; });
  EXPECT_FALSE(covers(coverage, 1, 4096));
  EXPECT_FALSE(coverage.failed.empty());
}

TEST(AwkwardSizes, TheLongerDimensionIsAlsoTriedAsTheShorter) {
  const SizeCoverage coverage =
      coverage_of(matrix_problem("", "m = 32\nn = 256"), [](int64_t m, int64_t n) { return m <= n; });
  EXPECT_TRUE(covers(coverage, 21, 1003));
  EXPECT_FALSE(covers(coverage, 21, 13));
  EXPECT_FALSE(covers(coverage, 2000, 1000));
}

TEST(AwkwardSizes, AVariantWithANarrowUseKeepsIt) {
  const Problem problem = matrix_problem("", "m = 128\nn = 256");
  const SizeCoverage capped = coverage_of(problem, [](int64_t, int64_t n) { return n <= 256; });
  EXPECT_TRUE(covers(capped, 100, 100));
  EXPECT_FALSE(covers(capped, 100, 300));

  const SizeCoverage tree = coverage_of(problem, [](int64_t, int64_t n) { return (n & (n - 1)) == 0; });
  EXPECT_TRUE(covers(tree, 128, 1024));
  EXPECT_FALSE(covers(tree, 128, 768));

  const SizeCoverage fixed = coverage_of(problem, [](int64_t m, int64_t) { return m == 128; });
  EXPECT_TRUE(covers(fixed, 128, 1003));
  EXPECT_FALSE(covers(fixed, 256, 256));
}

}  // namespace
}  // namespace tunefarm::test
