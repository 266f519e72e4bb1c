#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

Value evaluated(const std::string& text) {
  return Expression(text, {"p.toml", 3}).evaluate(Scope{{"n", Value(10)}, {"kind", Value("fast")}});
}

TEST(Expression, GivesWhatPythonGives) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1 + 2 * 3 - 4", "3"},
      {"7 / 2", "3.5"},
      {"8 / 2", "4.0"},
      {"-7 // 2", "-4"},
      {"-7 % 3", "2"},
      {"7 % -3", "-2"},
      {"7.5 // 2", "3.0"},
      {"-7.5 % 2", "0.5"},
      {"2 ** 3 ** 2", "512"},
      {"-2 ** 2", "-4"},
      {"2 ** -1", "0.5"},
      {"2**62", "4611686018427387904"},
      {"1 << 4 | 1", "17"},
      {"n & (n - 1) == 0", "False"},
      {"~n ^ 3", "-10"},
      {"1 < n <= 10 != 3", "True"},
      {"3 > 2 > 2", "False"},
      {"1 > 2 > 1 // 0", "False"},
      {"0 or n", "10"},
      {"n and 0", "0"},
      {"n or 1 // 0", "10"},
      {"not n == 3", "True"},
      {"1 if n > 20 else 2 if n > 5 else 3", "2"},
      {"n in (1, 10)", "True"},
      {"n not in [10]", "False"},
      {"kind == 'fast'", "True"},
      {"kind in [\"a\"]", "False"},
      {"True + True", "2"},
      {"1 == 1.0", "True"},
      {"min(3, n, 2.5)", "2.5"},
      {"max([1, n])", "10"},
      {"abs(-n)", "10"},
      {"ceil_div(n, 4)", "3"},
      {"ceil_div(0, 4)", "0"},
      {"range(10, 0, -4)", "[10, 6, 2]"},
      {"[1] + list(range(32, 64+1, 32))", "[1, 32, 64]"},
      {"[2**i for i in range(5) if i != 1]", "[1, 4, 8, 16]"},
      {"[i * j for i in (1, 2) for j in range(i + 1)]", "[0, 1, 0, 2, 4]"},
      {"[n for n in range(n - 8)]", "[0, 1]"},
      {"sum(i for i in range(n))", "45"},
      {"all(n % d for d in [3, 7])", "True"},
      {"[4, 5, 6][-1]", "6"},
      {"int(-2.7)", "-2"},
      {"1_000 + 0x10 + 1e-1", "1016.1"},
      {"(1,)", "[1]"},
      {"len([])", "0"}};
  for (const auto& [text, value] : cases) EXPECT_EQ(evaluated(text).repr(), value) << text;
}

TEST(Expression, NamesThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"4 // (n - 10)", "with n=10: division by zero"},
      {"1 % 0.0", "division by zero"},
      {"0 ** -1", "division by zero"},
      {"2 ** 63", "does not fit 64 bits"},
      {"99999999999999999999", "does not fit 64 bits"},
      {"1 << 70", "does not fit"},
      {"n +", "expected a value at the end"},
      {"(n", "expected ')'"},
      {"n 1", "column 3"},
      {"n && 1", "written 'and'"},
      {"n = 1", "written '=='"},
      {"ceildiv(1, 2)", "did you mean 'ceil_div'"},
      {"abs(1, 2)", "does not take 2"},
      {"kind + 1", "expected a number but found 'fast'"},
      {"'open", "quote is not closed"},
      {"[1][1]", "outside the list"},
      {"range(1, 2, 0)", "step"},
      {"min([])", "empty list"},
      {"1.5 & 1", "whole numbers"},
      {"4x", "not a number"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(error_of([&text = text] { evaluated(text); }),
                AllOf(HasSubstr("p.toml:3: "), HasSubstr(cause)));
  }
}

TEST(Expression, RefusesWhatWouldNotEnd) {
  std::string long_sum = "1";
  std::string many_signs;
  for (int i = 0; i < 5000; ++i) {
    long_sum += "+1";
    many_signs += "not -";
  }
  for (const std::string& text : {std::string(50'000, '('), std::string(50'000, '-') + "1", long_sum}) {
    EXPECT_THAT(error_of([&] { evaluated(text); }), HasSubstr("nested more than"));
  }
  EXPECT_THAT(error_of([&] { evaluated(many_signs); }), HasSubstr("p.toml:3"));
  for (const char* text : {"range(10**15)", "[0 for a in range(9999) for b in range(9999) if a < 0]"}) {
    EXPECT_THAT(error_of([&] { evaluated(text); }), HasSubstr("limit of 1000000"));
  }
}

TEST(Expression, TemplatesExpandBraces) {
  EXPECT_EQ(TextTemplate("x_{n}_{n * 2}.npy", {}).expand({{"n", Value(4)}}), "x_4_8.npy");
}

}  // namespace
}  // namespace tunefarm::test
