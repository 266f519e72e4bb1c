#include <set>

#include "tests/support/problems.h"
#include "tests/support/spaces.h"

namespace tunefarm::test {
namespace {

// A bowl with its bottom at 2, 3, 4, ...; everything with p0 == 5 fails.
double bowl(const Point& point) {
  double time = point[0] == 5 ? kFailedTime : 1;
  for (size_t axis = 0; axis < point.size(); ++axis) {
    time += std::abs(point[axis] - static_cast<int>(axis + 2));
  }
  return time;
}

TEST(Random, DrawsNeverChange) {
  Random random(42);
  std::vector<int> order{0, 1, 2, 3, 4};
  random.shuffle(order);
  EXPECT_THAT(order, ElementsAre(2, 3, 4, 0, 1));
  EXPECT_EQ(random.below(1000), 381);
  EXPECT_NEAR(random.unit(), 0.0940683, 1e-7);
}

TEST(Strategies, CoverASpaceOnceBeginningWithTheDefault) {
  const Space space = numbered_space(3, 6, {"p0 + p1 != p2", "p1 % 2 == 0 or p2 > 2"});
  for (const std::string& name : strategy_names()) {
    const std::vector<Point> points = searched(space, {name, 3, 8}, 1000, bowl);
    EXPECT_EQ(points.size(), space.count()) << name;
    EXPECT_EQ(std::set(points.begin(), points.end()).size(), points.size()) << name;
    EXPECT_TRUE(std::ranges::all_of(points, [&](const Point& point) { return space.contains(point); }))
        << name;
    EXPECT_EQ(points[0], space.first()) << name;
    EXPECT_EQ(searched(space, {name, 3, 8}, 1000, [](const Point&) { return kFailedTime; }).size(),
              points.size())
        << name;
    EXPECT_EQ(searched(numbered_space(0, 1, {}), {name, 3, 8}, 10, [](const Point&) { return 1.0; }).size(),
              1)
        << name;
  }
}

TEST(Strategies, FollowTheirSeed) {
  const Space space = numbered_space(5, 8, {});
  for (const std::string& name : strategy_names()) {
    EXPECT_EQ(searched(space, {name, 1, 8}, 50, bowl), searched(space, {name, 1, 8}, 50, bowl)) << name;
    EXPECT_EQ(searched(space, {name, 1, 8}, 50, bowl) == searched(space, {name, 2, 8}, 50, bowl),
              name == "exhaustive")
        << name;
  }
}

TEST(Strategies, AdaptiveOnesBeatChance) {
  const Space space = numbered_space(5, 10, {"p1 + p2 != 9"});
  const auto total_best = [&](const std::string& name) {
    double total = 0;
    for (uint64_t seed = 0; seed < 5; ++seed) {
      total += bowl(std::ranges::min(searched(space, {name, seed, 8}, 200, bowl), {}, bowl)) - 1;
    }
    return total;
  };
  for (const std::string& name : strategy_names()) {
    if (!find_strategy(name).adaptive) continue;
    EXPECT_LT(total_best(name), total_best("random") / 2) << name;
  }
}

TEST(Auto, LearnsToAvoidWhatFails) {
  const Space space = numbered_space(4, 8, {});
  const auto half_fails = [](const Point& point) {
    return point[1] + point[2] > 7 ? kFailedTime : bowl(point);
  };
  const auto failures = [&](const char* name) {
    const std::vector<Point> points = searched(space, {name, 1, 8}, 100, half_fails);
    return std::ranges::count(points.begin() + 30, points.end(), kFailedTime, half_fails);
  };
  EXPECT_LT(2 * failures("auto"), failures("random"));
}

TEST(Auto, GainsFromASparsePriorAndOutgrowsAMisleadingOne) {
  const Space space = numbered_space(5, 10, {});
  const auto best_with = [&](double sign, size_t budget) {
    double total = 0;
    for (uint64_t seed = 0; seed < 3; ++seed) {
      Random random(seed);
      Experience experience{space.samples(random, 100), {}};
      for (const Point& point : experience.points) {
        experience.times.push_back(100 + sign * std::min(bowl(point), 50.0));
      }
      total += bowl(std::ranges::min(
          searched(space, {"auto", seed, 8}, budget, bowl, sign == 0 ? Prior() : Prior{experience}), {},
          bowl));
    }
    return total / 3;
  };
  EXPECT_LT(best_with(1, 20), best_with(0, 20) - 1);
  EXPECT_LE(best_with(-1, 150), best_with(0, 150) + 1);
}

TEST(Auto, CoversASpaceLargerThanItsModel) {
  const Space space = numbered_space(3, 8, {"p0 != p1"});
  const std::vector<Point> points = searched(space, {"auto", 1, 8}, 1000, bowl);
  EXPECT_EQ(points.size(), 448);
  EXPECT_EQ(std::set(points.begin(), points.end()).size(), 448);
}

}  // namespace
}  // namespace tunefarm::test
