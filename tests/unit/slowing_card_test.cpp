// A card whose clock falls under its own load, in trials and in races.
#include <cmath>

#include "common/clocks.h"
#include "tests/support/made_up.h"
#include "worker/runner/measure/like_clocks.h"
#include "worker/runner/measure/race.h"

namespace tunefarm::test {
namespace {

constexpr double kTopMhz = 1980;

// The clock falls to 1290 MHz over so many steps.
double falling_mhz(size_t step, double steps) {
  return std::lerp(kTopMhz, 1290, std::min(static_cast<double>(step) / steps, 1.0));
}

Timing timing_at(double top_ms, double clock_mhz, double exponent) {
  Timing timing = summarize({top_ms * std::pow(kTopMhz / clock_mhz, exponent)});
  timing.clock_mhz = clock_mhz;
  return timing;
}

TEST(SlowingCard, TheExponentIsLearntOnlyFromDifferentClocks) {
  EXPECT_EQ(clock_exponent_of({{{1, 1980}, {2, 1975}}, {{1, 1290}}}), std::nullopt);
  EXPECT_NEAR(clock_exponent_of({{{1, 2000}, {2, 500}}}).value(), 0.5, 1e-9);
  EXPECT_EQ(clock_exponent_of({{{1.01, 2000}, {1, 1000}}}), 0);
}

TEST(SlowingCard, ARaceTellsTwoPercentAndReportsEachTimeWithItsClock) {
  const std::vector<double> top_ms{0.1835, 0.176, 0.1795, 0.187};
  for (const double exponent : {0.0, 0.52, 1.0}) {
    wire::Task task;
    task.set_contest_s(INFINITY);
    for (size_t config = 0; config < top_ms.size(); ++config) task.add_configs();
    Steadiness unaware({}, std::nullopt, 0, {[] { return 0.0; }, {}});
    size_t samples = 0;
    const auto sample = [&](size_t config) {
      return timing_at(top_ms[config], falling_mhz(samples++, 60), exponent);
    };
    const wire::Answer answer = run_race(task, {sample, unaware});
    EXPECT_THAT(answer.order(), ElementsAre(1, 2, 0, 3)) << exponent;
    EXPECT_THAT(answer.ties(), IsEmpty()) << exponent;
    const Timing winner = from_wire(answer.outcomes(1).timing());
    EXPECT_NEAR(winner.time_ms, timing_at(0.176, winner.clock_mhz.value(), exponent).time_ms, 1e-6);
    EXPECT_LT(winner.high_ms, 1.001 * winner.low_ms) << exponent;
  }
}

TEST(SlowingCard, AVariantThatLowersTheClockItselfKeepsItsHandicap) {
  std::vector<RaceSamples> racers(2);
  for (size_t round = 0; round < 9; ++round) {
    racers[0].push_back(timing_at(1, falling_mhz(round, 9), 1));
    racers[1].push_back(timing_at(0.95, 0.8 * falling_mhz(round, 9), 1));
  }
  racers = at_like_clocks(racers);
  const Timing frugal = median_timing(racers[0]);
  const Timing hungry = median_timing(racers[1]);
  EXPECT_NEAR(hungry.time_ms / frugal.time_ms, 0.95 / 0.8, 1e-9);
  EXPECT_NEAR(hungry.clock_mhz.value() / frugal.clock_mhz.value(), 0.8, 1e-9);
}

TEST(SlowingCard, ThePowerCapIsNotWaitedOutButInterferenceBeyondItIs) {
  for (const auto& [reading_ms, waited_s] : {std::pair{1.5, 0.0}, {3.0, 5.0}}) {
    double now = 0;
    Steadiness steadiness([ms = reading_ms] { return ms; }, 1.15, 5,
                          {[&] { return now; }, [&](double seconds) { now += seconds; }});
    steadiness.allow_for_power_cap([] { return CoreClock{1290, kTopMhz / 1290}; });
    steadiness.in_quiet([] {});
    EXPECT_NEAR(now, waited_s, 1e-9);
  }
}

// The best comes last, when the card is slowest, and the first ten are 5% behind it.
TEST(SlowingCard, EarlyTrialsGainNoPlaceInTheFinalsAndNothingIsRepeated) {
  for (const double exponent : {0.0, 0.52, 1.0}) {
    Simulation lab(rugged);
    const auto timing_of = [&](const Config& config) {
      const int64_t a = a_of(config);
      const double top_ms = a == 59 ? 1 : (a < 10 ? 1.05 : 1.1 + 0.01 * static_cast<double>(a));
      return timing_at(top_ms, falling_mhz(lab.measured - std::min<size_t>(lab.measured, 12), 6), exponent);
    };
    lab.device = [&](const Config& config, const wire::Task&) {
      return Outcome{.timing = timing_of(config)};
    };
    lab.fleet[0].distort = [&](const wire::Task& task, wire::Answer& answer) {
      if (task.kind() == wire::Task::MEASURE) answer.mutable_outcomes(0)->set_compile_ms(1000);
      if (task.has_canary()) answer.set_canary_ms(timing_of(config_from(task.canary().config())).time_ms);
    };
    const RunReport report = lab.run(submission(line_problem({}, "", "range(60)"), "exhaustive", 60));
    EXPECT_EQ(a_of(winner_of(report)), 59) << exponent;
    EXPECT_EQ(lab.measured, 60) << exponent;
    EXPECT_EQ(lab.store.profiles_of("scale").at(0).timing.clock_mhz, 1290);
  }
}

}  // namespace
}  // namespace tunefarm::test
