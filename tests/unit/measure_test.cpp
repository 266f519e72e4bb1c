#include <cmath>
#include <numeric>

#include "app/option_values.h"
#include "db/redis.h"
#include "tests/support/problems.h"
#include "worker/runner/measure/comparison.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm::test {
namespace {

std::string bytes_of(const std::vector<float>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)};
}

TEST(Compare, ToleranceNanAndInfinity) {
  Argument spec;
  spec.name = "out";
  BoundArgument output{&spec, 1};
  output.rtol = 0.1;
  const std::string initial = poison(output.traits(), 1, "out");
  const auto evidence = [&](const std::string& expected, const std::string& actual) {
    return compare({output, 0, initial, expected, 1}, actual).value_or(Outcome()).evidence;
  };
  const auto difference = [&](float expected, float actual) {
    return evidence(bytes_of({expected}), bytes_of({actual}));
  };
  EXPECT_EQ(difference(100, 110.5), "");
  EXPECT_THAT(difference(100, 111.5), HasSubstr("out[0] is 111.5, but should be 100 (1 of 1"));
  EXPECT_THAT(difference(100, 111.5), HasSubstr("narrow: it would pass with atol = 1.5"));
  EXPECT_THAT(difference(100, 200), testing::Not(HasSubstr("narrow")));
  EXPECT_EQ(difference(NAN, -NAN), "");
  EXPECT_NE(difference(1, NAN), "");
  EXPECT_NE(difference(NAN, 1), "");
  EXPECT_EQ(difference(INFINITY, INFINITY), "");
  EXPECT_NE(difference(INFINITY, 1e38F), "");
  EXPECT_THAT(evidence(bytes_of({NAN}), initial), HasSubstr("was never written"));
  EXPECT_THAT(evidence(initial, bytes_of({NAN})), HasSubstr("be left unwritten"));
}

TEST(Compare, HugeValuesDoNotWidenTheDefaultTolerance) {
  Argument spec;
  BoundArgument output{&spec, 6};
  output.rtol = 1e-5;
  EXPECT_DOUBLE_EQ(default_atol(output, bytes_of({-1e9, -1e9, 3e38F, 0, 1, -3})), 2e-5);
}

TEST(Fills, AreWhatTheProblemAsksFor) {
  const auto filled = [](const std::string& spec) {
    const Problem problem = scale_with(R"(type = "float32", count = "n", access = "read")",
                                       R"(count = 200, access = "read", )" + spec);
    const BoundArgument x =
        plan_variant(problem, problem.sizes[0], {{"BLOCK", Value(16)}}, small_gpu()).arguments[1];
    const std::string contents = initial_contents(x, problem.files);
    std::vector<double> numbers;
    for (size_t i = 0; i < x.count; ++i) {
      numbers.push_back(static_cast<double>(x.traits().load(&contents[i * x.traits().bytes])));
    }
    return numbers;
  };
  EXPECT_THAT(filled(R"(type = "bfloat16", fill = "n / 8192")"), testing::Each(0.5));
  const std::vector<double> draws = filled(R"(type = "int8", fill = { random = [-2, 2] })");
  EXPECT_THAT(std::set(draws.begin(), draws.end()), ElementsAre(-2, -1, 0, 1));
  std::vector<double> sorted(200);
  std::iota(sorted.begin(), sorted.end(), 0);
  const std::vector<double> shuffled = filled(R"(type = "uint8", fill = "permutation")");
  EXPECT_TRUE(std::ranges::is_permutation(shuffled, sorted));
  EXPECT_NE(shuffled, sorted);
  EXPECT_THAT(error_of([&] { filled(R"(type = "int8", fill = "permutation")"); }),
              HasSubstr("cannot hold 199"));
}

TEST(Flags, TimesSizesAndAddresses) {
  EXPECT_EQ(app::parse_seconds("1h30m", "--time"), 5400);
  EXPECT_EQ(app::parse_seconds("500ms", "--time"), 0.5);
  EXPECT_EQ(app::parse_seconds("2.5", "--time"), 2.5);
  for (const char* text : {"", "0s", "-1", "5x", "s", "nan", "inf", "1m30"}) {
    EXPECT_THAT(error_of([&] { app::parse_seconds(text, "--time"); }), HasSubstr("--time: expected a time"))
        << text;
  }
  EXPECT_THAT(app::parse_sizes({"m=1", "n=2**3", "m=3, n=4"}),
              ElementsAre(Sizes{{"m", 1}, {"n", 8}}, Sizes{{"m", 3}, {"n", 4}}));
  EXPECT_THAT(error_of([] { app::parse_sizes({"1024"}); }), HasSubstr("--size: expected NAME=VALUE"));

  const RedisAddress address = RedisAddress::parse("redis://lab:p%40ss:w@rd@[::1]:7000/3");
  EXPECT_EQ(std::tie(address.user, address.password, address.endpoints.at(0).host, address.endpoints[0].port,
                     address.database),
            std::tuple("lab", "p@ss:w@rd", "::1", 7000, 3));
  const RedisAddress watched = RedisAddress::parse("redis+sentinel://one,two:7000/lab/2");
  EXPECT_EQ(std::tie(watched.endpoints.at(0).port, watched.endpoints.at(1).host, watched.primary_name,
                     watched.database),
            std::tuple(26379, "two", "lab", 2));
  EXPECT_EQ(RedisAddress::parse("unix://:secret@/run/r.sock").socket_path, "/run/r.sock");
  EXPECT_THAT(error_of([] { RedisAddress::parse("redis://:secret@host:port"); }),
              AllOf(HasSubstr("the port"), Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace tunefarm::test
