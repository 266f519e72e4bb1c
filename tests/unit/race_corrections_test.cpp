// Variants that are fast in their trials only, because they remember their results.
#include "tests/support/made_up.h"

namespace tunefarm::test {
namespace {

// Those from `first` on remember. On fresh inputs they take 3 ms, and the honest A=1 is the fastest.
Simulation::Behaviour remembering_from(int64_t first, double default_ms = 5) {
  return [=](const Config& config, const wire::Task& task) {
    if (a_of(config) >= first) return timed(task.kind() == wire::Task::RACE ? 3 : 0.001);
    return timed(a_of(config) == 0 ? default_ms : 1 + static_cast<double>(a_of(config)));
  };
}

size_t corrections_in(const RunReport& report) {
  return std::ranges::count_if(report.trials,
                               [](const RunReport::Trial& trial) { return trial.outcome.is_timed_in_race; });
}

TEST(RaceCorrections, ManyThatRememberDoNotCrowdOutTheHonestLeader) {
  // The second default is too slow to race, so that all racers remember.
  for (const double default_ms : {5, 500}) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      Simulation lab{remembering_from(3, default_ms), 1 + seed % 3, seed, 0.1};
      const RunReport report =
          lab.run(as_order(submission(line_problem({}, "", "range(20)"), "exhaustive", 100)));
      EXPECT_EQ(a_of(winner_of(report)), 1) << seed;
      EXPECT_EQ(corrections_in(report), 17) << seed;
      EXPECT_THAT(report.notes, IsEmpty()) << seed;
    }
  }
}

TEST(RaceCorrections, ReachDuplicatesAndLaterCampaignsAndBlameNoWorker) {
  const std::string values = "range(9)\"\nUNUSED = \"range(2)";
  Simulation lab{remembering_from(3), 3};
  EXPECT_EQ(corrections_in(lab.run(submission(line_problem({}, "", values), "exhaustive", 100))), 12);

  // Here a corrected trial is the known good one, which is fast again in each health check.
  const size_t measured = lab.measured;
  const RunReport later =
      lab.run(submission(line_problem({}, "[default]\nA = 8\n", values), "exhaustive", 100));
  EXPECT_EQ(lab.measured, measured);
  EXPECT_EQ(later.find(0)->outcome.timing.value().time_ms, 3);
  EXPECT_THAT(later.notes, IsEmpty());
}

TEST(RaceCorrections, LeaveWhatTheStrategySawAsItWas) {
  const Problem problem = grid_problem();
  Simulation extended{remembering_from(9)};
  ASSERT_GT(corrections_in(extended.run(submission(problem, "auto", 30))), 0);
  EXPECT_EQ(trial_list(extended.run(submission(problem, "auto", 60))),
            trial_list(Simulation{remembering_from(9)}.run(submission(problem, "auto", 60))));
}

TEST(RaceCorrections, ADeviceThatSlowsAllRacersCorrectsNone) {
  Simulation lab{[](const Config& config, const wire::Task& task) {
    const double slowdown = a_of(config) == 1 ? 7 : 4;
    return timed((task.kind() == wire::Task::RACE ? slowdown : 1) * static_cast<double>(1 + a_of(config)));
  }};
  EXPECT_EQ(corrections_in(lab.run(submission(line_problem(), "exhaustive", 100))), 0);
}

TEST(RaceCorrections, EndEvenWhereEachRaceIsSlowerThanTheLast) {
  double race_ms = 1;
  Simulation lab{[&](const Config&, const wire::Task& task) {
    return timed(task.kind() == wire::Task::RACE ? race_ms *= 3 : 1);
  }};
  EXPECT_THAT(lab.run(submission(line_problem(), "exhaustive", 100)).standings, Not(IsEmpty()));
}

}  // namespace
}  // namespace tunefarm::test
