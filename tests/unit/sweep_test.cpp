#include <set>

#include "tests/support/problems.h"
#include "tests/support/spaces.h"

namespace tunefarm::test {
namespace {

// Sizes that share a space and their programs.
std::vector<Sweep::Size> sizes_over(const Space& space, size_t count) {
  return std::vector<Sweep::Size>(count, {space, {*space.first(), {}, {}}, {}, 0});
}

// A bowl whose bottom moves with the size. Some programs fail, and some compile slowly.
Observation moving_bowl(size_t size, const Point& point) {
  const double compile_ms = 400 + 30 * point[1] + (point[2] == 3 ? 900.0 * point[0] : 0);
  if (point[0] + point[1] > 9) return {.status = Status::kCompileError, .compile_ms = compile_ms};
  return observed(
      1 + std::abs(point[0] - static_cast<int>(size)) + 0.5 * std::abs(point[1] - 2) + 0.1 * point[2],
      compile_ms);
}

// Asks the sizes in turn. While the sweep waits, and at random otherwise, a random trial ends or is seen to
// have compiled for a part of its time.
std::vector<std::vector<Point>> swept_with_arrivals(std::vector<Sweep::Size> sizes,
                                                    const SearchOptions& options, size_t budget,
                                                    uint64_t arrival_seed) {
  std::vector<std::vector<Point>> points(sizes.size());
  Sweep sweep(std::move(sizes), options);
  KnownTrials known;
  Random random(arrival_seed);
  std::vector<KnownTrials::Key> running;
  const auto let_time_pass = [&] {
    const auto chosen = running.begin() + static_cast<std::ptrdiff_t>(random.below(running.size()));
    const Observation result = moving_bowl(chosen->first, points[chosen->first][chosen->second]);
    if (random.below(4) > 0) {
      known.compiling_ms[*chosen] = std::max(known.compiling_ms[*chosen], random.unit() * *result.compile_ms);
    } else {
      known.results[*chosen] = result;
      running.erase(chosen);
    }
  };

  for (size_t turn = 0; turn < budget * points.size(); ++turn) {
    const size_t size = turn % points.size();
    while (!running.empty() && random.below(1 + arrival_seed) > 0) let_time_pass();
    while (sweep.observe(known)) let_time_pass();
    if (!sweep.propose(size)) continue;
    running.emplace_back(size, points[size].size());
    points[size].push_back(sweep.points(size).back());
  }
  return points;
}

TEST(Sweep, TrialsNeverDependOnWhenResultsArrive) {
  const Space space = numbered_space(3, 7, {});
  for (const std::string& name : strategy_names()) {
    for (const size_t sizes : {1, 3}) {
      for (const std::optional<size_t> window : {std::optional<size_t>(), std::optional<size_t>(3)}) {
        const auto late = swept_with_arrivals(sizes_over(space, sizes), {name, 5, window}, 90, 0);
        for (const uint64_t arrival_seed : {1, 3, 50}) {
          EXPECT_EQ(swept_with_arrivals(sizes_over(space, sizes), {name, 5, window}, 90, arrival_seed), late)
              << name << " at " << sizes << " sizes";
        }
      }
    }
  }
}

TEST(Sweep, CoversSpacesThatDifferBetweenSizes) {
  const std::array spaces{numbered_space(3, 6, {}), numbered_space(3, 4, {"p0 != p1"}),
                          numbered_space(3, 7, {"p2 > 3"})};
  std::vector<Sweep::Size> sizes;
  sizes.reserve(spaces.size());
  for (const Space& space : spaces) sizes.push_back({space, {*space.first(), {}, {}}, {}, sizes.size() / 2});
  for (const std::string& name : strategy_names()) {
    const auto points = swept_with_arrivals(sizes, {name, 1}, 250, 2);
    for (size_t size = 0; size < spaces.size(); ++size) {
      EXPECT_EQ(points[size].size(), spaces[size].count()) << name;
      EXPECT_EQ(std::set(points[size].begin(), points[size].end()).size(), points[size].size()) << name;
      for (const Point& point : points[size]) EXPECT_TRUE(spaces[size].contains(point)) << name;
    }
  }
}

TEST(Sweep, BlindStrategiesNeverWaitAndGiveAllSizesTheSameTrials) {
  const Space space = numbered_space(3, 7, {});
  for (const char* name : {"random", "exhaustive"}) {
    Sweep sweep(sizes_over(space, 2), {name, 1, 1});
    EXPECT_EQ(sweep.window(), std::nullopt);
    for (size_t turn = 0; turn < 100; ++turn) {
      ASSERT_FALSE(sweep.observe(KnownTrials()));
      ASSERT_TRUE(sweep.propose(turn % 2));
    }
    EXPECT_EQ(sweep.points(0), sweep.points(1));
  }
}

TEST(Sweep, GoesOnWithoutResultsAndWithALoggedPointThatRepeats) {
  const Space space = numbered_space(3, 7, {});
  for (const std::string& name : strategy_names()) {
    Sweep sweep(sizes_over(space, 2), {name, 1, 4});
    KnownTrials known;
    const Point repeated{1, 2, 3};
    for (size_t turn = 0; turn < 120; ++turn) {
      const auto [size, trial] = std::pair(turn % 2, turn / 2);
      ASSERT_FALSE(turn >= 40 && sweep.observe(known));
      ASSERT_TRUE(sweep.propose(size, trial % 10 == 9 ? &repeated : nullptr));
      known.results[{size, trial}] = moving_bowl(size, sweep.points(size).back());
    }
    EXPECT_EQ(sweep.points(1).back(), repeated);
  }
}

using Results = std::function<Observation(size_t size, const Point&)>;

// Runs `auto` on sizes that share a space and their programs. Without a budget, each size ends by itself.
std::vector<std::vector<Point>> swept_by_auto(const Space& space, size_t sizes, std::optional<size_t> budget,
                                              uint64_t seed, const Results& result_at) {
  Sweep sweep(sizes_over(space, sizes), {"auto", seed});
  KnownTrials known;
  std::vector<std::vector<Point>> points(sizes);
  std::set<size_t> ended;
  for (size_t size = 0; ended.size() < sizes; size = (size + 1) % sizes) {
    if (ended.contains(size)) continue;
    EXPECT_FALSE(sweep.observe(known));
    if (!(budget ? points[size].size() < budget : sweep.is_worth_more(size)) || !sweep.propose(size)) {
      ended.insert(size);
      continue;
    }
    known.results[{size, points[size].size()}] = result_at(size, sweep.points(size).back());
    points[size].push_back(sweep.points(size).back());
  }
  return points;
}

double distance_to(const Point& point, const Point& bottom) {
  double distance = 0;
  for (size_t axis = 0; axis < point.size(); ++axis) distance += std::abs(point[axis] - bottom[axis]);
  return distance;
}

size_t programs_among(const std::vector<std::vector<Point>>& points) {
  std::set<Point> programs;
  for (const std::vector<Point>& of_size : points) programs.insert(of_size.begin(), of_size.end());
  return programs.size();
}

TEST(AutoSweep, TimesBuiltProgramsAtOtherSizesWhereCompilesAreCostly) {
  const Space space = numbered_space(4, 7, {});
  const auto programs_with = [&](double compile_ms) {
    return programs_among(swept_by_auto(space, 6, 40, 1, [&](size_t, const Point& point) {
      return observed(0.01 * (1 + distance_to(point, {3, 1, 5, 2})), compile_ms);
    }));
  };
  EXPECT_LT(programs_with(5000), 6 * 40 / 2);
  EXPECT_LT(programs_with(5000), programs_with(0));
}

TEST(AutoSweep, SizesThatAgreeFindTheirOptimumInFewerTrialsThanOneAlone) {
  const Space space = numbered_space(4, 8, {});
  const Point bottom{3, 6, 5, 2};
  const auto mean_distance = [&](size_t sizes) {
    double sum = 0;
    for (uint64_t seed = 0; seed < 4; ++seed) {
      const auto points = swept_by_auto(space, sizes, 20, seed, [&](size_t size, const Point& point) {
        return observed(static_cast<double>(1 + size) * (10 + distance_to(point, bottom)));
      });
      for (const std::vector<Point>& of_size : points) {
        const auto distance = [&](const Point& point) { return distance_to(point, bottom); };
        sum += distance(std::ranges::min(of_size, {}, distance));
      }
    }
    return sum / static_cast<double>(4 * sizes);
  };
  EXPECT_LT(mean_distance(8), mean_distance(1) - 1);
}

TEST(AutoSweep, ASizeThatDisagreesWithAllOthersFindsItsOwnOptimum) {
  const Space space = numbered_space(4, 6, {});
  const Point usual{1, 1, 0, 1};
  const Point contrary{5, 4, 5, 3};
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const auto points = swept_by_auto(space, 5, 100, seed, [&](size_t size, const Point& point) {
      return observed(0.01 * (5 + distance_to(point, size == 2 ? contrary : usual)), 1000);
    });
    EXPECT_THAT(points[2], testing::Contains(contrary));
    EXPECT_THAT(points[3], testing::Contains(usual));
  }
}

TEST(AutoSweep, AProgramThatDoesNotCompileComesLastAtOtherSizes) {
  const Space space = numbered_space(2, 10, {});
  const auto is_broken = [](const Point& point) { return (7 * point[0] + 3 * point[1]) % 5 == 1; };
  Sweep sweep(sizes_over(space, 2), {"auto", 1, 1});
  KnownTrials known;
  for (const size_t size : {0, 1}) {
    for (size_t trial = 0; !sweep.observe(known) && sweep.propose(size); ++trial) {
      const Point& point = sweep.points(size).back();
      known.results[{size, trial}] =
          is_broken(point) ? Observation{.status = Status::kCompileError} : observed(1 + point[0]);
    }
  }
  ASSERT_EQ(sweep.points(1).size(), 100);
  EXPECT_TRUE(std::ranges::is_partitioned(sweep.points(1), std::not_fn(is_broken)));
}

TEST(AutoSweep, AVariantOverTheLimitsAtOneSizeCanWinAtAnother) {
  const Space space = numbered_space(2, 12, {});
  const Point bottom{8, 3};
  for (uint64_t seed = 0; seed < 4; ++seed) {
    const auto points = swept_by_auto(space, 2, 100, seed, [&](size_t size, const Point& point) {
      if (size == 0 && point == bottom) return Observation{.status = Status::kOverLimits};
      return observed(1 + distance_to(point, bottom));
    });
    EXPECT_EQ(std::ranges::count(points[1], bottom), 1) << "seed " << seed;
  }
}

TEST(AutoSweep, ALateResultDoesNotReopenASizeThatHasEnded) {
  const Space space = numbered_space(3, 13, {});
  Sweep sweep(sizes_over(space, 2), {"auto", 1, 8});
  KnownTrials known;
  const auto propose = [&](size_t size) {
    ASSERT_FALSE(sweep.observe(known));
    ASSERT_TRUE(sweep.propose(size));
    known.results[{size, sweep.points(size).size() - 1}] = observed(1);
  };
  while (sweep.is_worth_more(0)) propose(0);
  known.results[{0, sweep.points(0).size() - 1}] = observed(0.5);
  for (int trial = 0; trial < 40; ++trial) propose(1);
  EXPECT_FALSE(sweep.is_worth_more(0));
  propose(0);
  EXPECT_TRUE(sweep.is_worth_more(0)) << "a larger budget gives the size its result's due";
}

TEST(AutoSweep, LearnsALimitFromReportedResourcesAndFindsTheOptimumJustWithinIt) {
  const Space space = numbered_space(4, 6, {});
  const auto bytes_of = [](const Point& point) {
    return int64_t{1024} * (1 + point[0]) * (1 + point[1]) * (1 + point[2]);
  };
  constexpr int64_t kLimit = int64_t{1024} * 48;
  const auto is_too_large = [&](const Point& point) { return bytes_of(point) > kLimit; };
  const auto failures = [&](bool reports) {
    std::ptrdiff_t count = 0;
    for (uint64_t seed = 0; seed < 4; ++seed) {
      const std::vector<Point> points = swept_by_auto(space, 1, 100, seed, [&](size_t, const Point& point) {
        Observation result =
            observed(is_too_large(point) ? kFailedTime : 1e6 / static_cast<double>(bytes_of(point)));
        if (reports) result.resources = {{"anything", bytes_of(point)}, {"unrelated", 10 + point[3]}};
        return result;
      })[0];
      count += std::ranges::count_if(points, is_too_large);
      // Without reports, nothing says where the limit lies.
      EXPECT_TRUE(!reports || std::ranges::count(points, kLimit, bytes_of) > 0) << "seed " << seed;
    }
    return count;
  };
  EXPECT_LT(failures(true), failures(false) * 3 / 4);
}

TEST(AutoSweep, PrefersWhatCompilesQuicklyAmongEquals) {
  const Space space = numbered_space(4, 6, {});
  // Small values are the slow ones, so that the opening's caution cannot explain the result.
  const auto is_slow = [](const Point& point) { return point[0] < 3; };
  const std::vector<Point> points = swept_by_auto(space, 1, 100, 1, [&](size_t, const Point& point) {
    return observed(0.01 * (5 + std::abs(point[1] - 2)), is_slow(point) ? 240 : 20);
  })[0];
  EXPECT_LT(std::count_if(points.begin() + 30, points.end(), is_slow), 70 / 4);
}

TEST(AutoSweep, WithoutABudgetEndsWhenMoreIsUnlikelyToPay) {
  const auto trials = [](const Space& space, const std::function<double(const Point&)>& time_at) {
    return swept_by_auto(space, 1, std::nullopt, 1,
                         [&](size_t, const Point& point) { return observed(time_at(point)); })[0]
        .size();
  };
  const Space large = numbered_space(3, 13, {});
  const auto flat = [](const Point&) { return 1.0; };
  EXPECT_EQ(trials(numbered_space(2, 8, {}), flat), 64);
  EXPECT_LT(trials(large, flat), 80);
  EXPECT_GT(trials(large, [](const Point& point) { return 1 + distance_to(point, {3, 9, 5}); }), 128);
  EXPECT_EQ(trials(large, [](const Point&) { return kFailedTime; }), 200);
  double ever_faster = 1;
  EXPECT_EQ(trials(numbered_space(2, 24, {}), [&](const Point&) { return ever_faster *= 0.995; }), 500);
}

TEST(Sweep, TheDefaultWindowGrowsWithTheProgramsAndAGivenOneDoesNot) {
  const Space space = numbered_space(5, 8, {});
  for (const std::optional<size_t> given : {std::optional<size_t>(), std::optional<size_t>(5)}) {
    Sweep sweep(sizes_over(space, 1), {"annealing", 1, given});
    EXPECT_EQ(sweep.window(), given.value_or(8));
    while (sweep.points(0).size() < 1200) ASSERT_TRUE(sweep.propose(0));
    EXPECT_EQ(sweep.window(), given.value_or(200));
    EXPECT_FALSE(sweep.is_worth_more(0));
  }
}

// Programs in flight with a window of 2, whose results are noted as they are taken in.
class InFlightTest : public testing::Test {
 protected:
  std::optional<InFlight::Wait> take_due() {
    return in_flight.take_due(known, [&](TrialId trial, const Observation&) { taken.push_back(trial); });
  }
  // Proposes a new program at size 0, whose result is there at once unless `compile_ms` is nothing.
  void add_program(std::optional<double> compile_ms) {
    if (compile_ms) known.results[{0, programs}] = observed(1, compile_ms);
    in_flight.add({0, programs}, programs);
    ++programs;
  }
  [[nodiscard]] bool has_taken(TrialId trial) const { return std::ranges::count(taken, trial) == 1; }

  InFlight in_flight{[](size_t) { return 2; }, 2};
  KnownTrials known;
  std::vector<TrialId> taken;
  size_t programs = 0;
};

TEST_F(InFlightTest, WaitsForACompileUntilItPassesItsPatience) {
  for (int i = 0; i < 5; ++i) add_program(1000);
  add_program(std::nullopt);
  EXPECT_FALSE(take_due());
  add_program(1000);
  const InFlight::Wait wait = take_due().value();
  EXPECT_EQ(wait.trial, (TrialId{0, 5}));
  EXPECT_EQ(wait.patience_ms, 1250);

  known.compiling_ms[{0, 5}] = 1250;
  EXPECT_TRUE(take_due());
  known.compiling_ms[{0, 5}] = 1251;
  EXPECT_FALSE(take_due());

  // Its result is not taken in before another window has passed, though it is there.
  known.results[{0, 5}] = observed(1, 2000);
  add_program(1000);
  EXPECT_FALSE(take_due());
  EXPECT_FALSE(has_taken({0, 5}));
  add_program(1000);
  EXPECT_FALSE(take_due());
  EXPECT_TRUE(has_taken({0, 5}));
}

TEST_F(InFlightTest, ALaterTrialOfASlowProgramIsPutOffWithTheFirst) {
  for (int i = 0; i < 5; ++i) add_program(1000);
  add_program(15'000);
  in_flight.add({1, 0}, 5);
  while (!has_taken({0, 5})) {
    add_program(1000);
    const std::optional<InFlight::Wait> wait = take_due();
    ASSERT_EQ(wait.has_value(), has_taken({0, 5}));
  }
  EXPECT_GT(programs, 16);
  EXPECT_EQ(take_due().value().trial, (TrialId{1, 0}));
  EXPECT_EQ(take_due().value().patience_ms, std::nullopt);
}

TEST_F(InFlightTest, TinyAndUnknownCompileTimesAreNeverSlow) {
  for (const double compile_ms : {1, 1, 1, 90, 1}) add_program(compile_ms);
  known.results[{0, programs}] = observed(1);
  add_program(std::nullopt);
  add_program(1);
  EXPECT_FALSE(take_due());
  EXPECT_EQ(taken.size(), 6);
}

}  // namespace
}  // namespace tunefarm::test
