#include <cmath>
#include <set>

#include "tests/support/problems.h"
#include "tests/support/spaces.h"

namespace tunefarm::test {
namespace {

std::vector<Point> walked(const Space& space) {
  std::vector<Point> points;
  Space::Cursor cursor(space);
  while (std::optional<Point> point = cursor.next()) points.push_back(*point);
  return points;
}

// Every point of the product, in order, tried against every constraint by plain evaluation.
std::vector<Point> brute_force(const Space& space) {
  std::vector<Point> valid;
  for (size_t number = 0; number < static_cast<size_t>(space.cartesian()); ++number) {
    Point point(space.axes().size());
    size_t rest = number;
    for (size_t axis = point.size(); axis-- > 0; rest /= space.axes()[axis].values.size()) {
      point[axis] = static_cast<uint16_t>(rest % space.axes()[axis].values.size());
    }
    const Scope scope = scope_of({}, space.config_at(point));
    if (std::ranges::all_of(space.constraints(),
                            [&](const Constraint& c) { return c.expression.evaluate(scope).truth(); })) {
      valid.push_back(point);
    }
  }
  return valid;
}

TEST(Space, AgreesWithBruteForceOnSeededConstraints) {
  const std::vector<std::string> forms{"p{} + p{} <= p{} + 3",
                                       "p{} * p{} % 3 != p{}",
                                       "p{} == 0 or p{} >= p{}",
                                       "p{} / 2 != p{} - p{}",
                                       "p{} > 0 and min(p{}, p{}) < 3",
                                       "(p{} - 2) // (p{} + 1) in (0, -1, p{})",
                                       "0 < p{} <= p{} + 1 < 2 ** p{}",
                                       "(p{} - 2) * (p{} - 1) == p{} - 2",
                                       "(p{} + 1) ** p{} // (p{} + 1) > 3",
                                       "not (p{} if p{} else 2) < p{}"};
  Random random(7);
  for (int round = 0; round < 150; ++round) {
    std::vector<std::string> rules;
    for (uint64_t count = random.below(4); count > 0; --count) {
      const std::array<uint64_t, 4> picks{random.below(forms.size()), random.below(6), random.below(6),
                                          random.below(6)};
      rules.push_back(fmt::format(fmt::runtime(forms[picks[0]]), picks[1], picks[2], picks[3]));
    }
    SCOPED_TRACE(testing::PrintToString(rules));
    const Space space = numbered_space(6, 4, rules);
    const std::vector<Point> valid = brute_force(space);
    std::vector<Point> visited = walked(space);
    std::ranges::sort(visited);
    EXPECT_EQ(visited, valid);
    EXPECT_EQ(space.count(), valid.size());
    EXPECT_EQ(space.first(), valid.empty() ? std::nullopt : std::optional(valid[0]));
    const std::optional<Point> drawn = space.sample(random);
    EXPECT_EQ(drawn && std::ranges::binary_search(valid, *drawn), !valid.empty());
  }
}

TEST(Space, SamplesEvenlyWithAndWithoutAnExactCount) {
  for (const size_t effort : {Space::kDefaultEffort, size_t{1}}) {
    const Space space = numbered_space(3, 5, {"p0 <= p1", "p1 <= p2"}, effort);
    EXPECT_EQ(space.is_exact(), effort > 1);
    EXPECT_NEAR(static_cast<double>(space.count()), 35, 1);
    Random random(1);
    std::map<Point, int> draws;
    for (int draw = 0; draw < 35'000; ++draw) ++draws[*space.sample(random)];
    EXPECT_EQ(draws.size(), 35);
    for (const auto& [point, count] : draws) EXPECT_NEAR(count, 1000, 130);
  }
}

TEST(Space, CountsAndSamplesBeyondSixtyFourBits) {
  std::vector<std::string> chain;
  for (int axis = 1; axis < 30; ++axis) chain.push_back(fmt::format("p{} != p{}", axis - 1, axis));
  const Space space = numbered_space(30, 10, chain);
  EXPECT_TRUE(space.is_exact());
  EXPECT_NEAR(static_cast<double>(space.count()) / (10 * std::pow(9.0, 29)), 1, 1e-12);
  Random random(1);
  EXPECT_TRUE(space.contains(*space.sample(random)));
}

TEST(Space, WorksWhereOnePointInAMillionIsValid) {
  std::string number = "0";
  for (int axis = 0; axis < 12; ++axis) number = fmt::format("({}) * 10 + p{}", number, axis);
  const Space space = numbered_space(12, 10, {fmt::format("({}) % 1000003 == 987654", number)}, 100'000);
  EXPECT_FALSE(space.is_exact());
  EXPECT_EQ(space.quick_count(), std::nullopt);
  for (const std::string& strategy : strategy_names()) {
    const std::vector<Point> points =
        searched(space, {strategy, 1, 2}, 5, [](const Point& point) { return 1.0 + point[3]; });
    EXPECT_EQ(std::set(points.begin(), points.end()).size(), 5) << strategy;
    EXPECT_TRUE(std::ranges::all_of(points, [&](const Point& point) { return space.contains(point); }))
        << strategy;
  }
}

TEST(Space, SumsAndProductsArePrunedBeforeTheirLastParameter) {
  EXPECT_EQ(numbered_space(8, 32, {"p0 + p1 + p2 + p3 + p4 + p5 + p6 + p7 <= 4"}).count(), 495);  // C(12, 4)
  const Space large = numbered_space(6, 100, {"p0 + p1 + p2 + p3 + p4 + p5 <= 26"}, 1000);
  EXPECT_NEAR(static_cast<double>(large.count()) / 906192, 1, 0.15);  // C(32, 6)
  const Space product =
      numbered_space(8, 32, {"(p0+1) * (p1+1) * (p2+1) * (p3+1) * (p4+1) * (p5+1) * (p6+1) * (p7+1) <= 64"});
  EXPECT_EQ(product.count(), 17959);
  EXPECT_EQ(searched(product, {}, 20, [](const Point& point) { return 1.0 + point[3]; }).size(), 20);
}

TEST(Space, IntegerProgramsAgreeWithTheInterpreter) {
  int answered = 0;
  for (const char* text :
       {"a // b == a % b", "a / b % 2 == 0", "-a ** b < 3 <= b << 1", "abs(a) - max(a, b, 1) > min(a, b)",
        "ceil_div(a, b) > 1", "(a if b else -1) > 0 or not b", "a & b ^ 1 | a >> 1",
        "a not in (1, b) and b in [a, 2, 3]", "a * 2**62 > b"}) {
    const Expression expression(text, {});
    IntegerProgram program = IntegerProgram::compile(expression).value();
    for (int pair = 0; pair < 121; ++pair) {
      const Scope scope{{"a", Value(pair / 11 - 5)}, {"b", Value(pair % 11 - 5)}};

      for (size_t slot = 0; slot < 2; ++slot) program.set(slot, scope.at(expression.names()[slot]).integer());
      const std::optional<bool> holds = program.holds();
      if (!holds) continue;
      EXPECT_EQ(*holds, expression.evaluate(scope).truth()) << text << " at " << pair;
      ++answered;
    }
  }
  EXPECT_GT(answered, 600);
}

TEST(Space, IntegerProgramsLeaveAnInexactDivisionToTheInterpreter) {
  IntegerProgram program = IntegerProgram::compile(Expression("a / 1 == a", {})).value();
  for (const int64_t sign : {1, -1}) {
    program.set(0, sign * ((int64_t{1} << 53) + 1));
    EXPECT_EQ(program.holds(), std::nullopt) << sign;
  }
}

TEST(Space, ADivisionThatAnotherConstraintGuardsIsNoMistake) {
  for (const std::vector<std::string>& rules :
       {std::vector<std::string>{"p0 * p2 > 0", "p1 % p0 == 0"}, {"p1 % p0 == 0", "p0 * p2 > 0"}}) {
    EXPECT_EQ(numbered_space(3, 3, rules).count(), 10);
    EXPECT_EQ(walked(numbered_space(3, 3, rules)).size(), 10);
  }
  const Space unguarded = numbered_space(3, 3, {"p0 + p2 > 0", "p1 % p0 == 0"});
  EXPECT_THAT(error_of([&] { return unguarded.count(); }), HasSubstr("division by zero"));
  EXPECT_THAT(error_of([&] { return walked(unguarded); }), HasSubstr("division by zero"));
}

TEST(Space, IsPrunedByTheDevice) {
  const Descriptor device = small_gpu();
  const auto count = [&](const Problem& problem, const Descriptor* on) {
    return space_of(problem, problem.sizes[0], on).count();
  };
  const Problem wide = scale_with("[16, 32, 64]", "[128, 256, 512]");
  EXPECT_EQ(count(wide, nullptr), 3);
  EXPECT_EQ(count(wide, &device), 2);
  const std::string local =
      replaced(kScaleToml, "[[launch]]",
               "tile = { type = \"float64\", count = \"64 * BLOCK\", access = \"local\" }\n[[launch]]");
  EXPECT_EQ(count(load_scale({{"scale.toml", replaced(local, "\"n\", \"x\"", "\"tile\", \"x\"")}}), &device),
            2);
}

TEST(Space, TheDefaultMayBePartialAndGivesWayWhereTheDeviceRefusesIt) {
  const Descriptor device = small_gpu();
  const auto baseline = [&](const std::string& tail) {
    const Problem problem = scale_with("[16, 32, 64]", "[16, 32, 512]\nUNROLL = [1, 2]\n[default]\n" + tail);
    const Space space = space_of(problem, problem.sizes[0], &device);
    const Opening opening = opening_of(problem, space);
    return to_string(space.config_at(opening.baseline)) + (opening.note.empty() ? "" : " with a note");
  };
  EXPECT_EQ(baseline("BLOCK = 32"), "BLOCK=32 UNROLL=1");
  EXPECT_EQ(baseline("BLOCK = 512"), "BLOCK=16 UNROLL=1 with a note");
}

}  // namespace
}  // namespace tunefarm::test
