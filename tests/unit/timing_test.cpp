// Sampling, interference and races, with made-up times and no clock.
#include <cmath>
#include <numeric>

#include "backends/accelerator.h"
#include "common/wire/convert.h"
#include "tests/support/problems.h"
#include "worker/runner/devices/noise.h"
#include "worker/runner/measure/race.h"

namespace tunefarm::test {
namespace {

// The last goes on for ever.
Stopwatch giving(std::vector<double> times) {
  return [times, next = size_t{0}]() mutable { return times[std::min(next++, times.size() - 1)]; };
}

TEST(Sampling, WarmsUpUntilSteadyAndEndsWhenTightOrAtItsBound) {
  EXPECT_THAT(sample_trial(giving({9, 5, 2, 1}), {}).timing->samples_ms, ElementsAre(1, 1, 1));
  EXPECT_THAT(sample_trial(giving({1, 1.1, 1.2, 1.1}), {}).timing->samples_ms, testing::SizeIs(5));
  EXPECT_THAT(sample_trial(giving({400}), {}).timing->samples_ms, ElementsAre(400, 400));
}

TEST(Sampling, WhatCannotWinIsStoppedEarlyAndMarked) {
  const Outcome brief = sample_trial(giving({2}), 1);
  EXPECT_THAT(brief.timing->samples_ms, ElementsAre(2, 2));
  EXPECT_EQ(brief.cutoff_ms, 1);
  EXPECT_EQ(sample_trial(giving({9, 1.02}), 1).cutoff_ms, std::nullopt) << "it was only cold";

  const Outcome cut = sample_trial(giving({400}), 10);
  EXPECT_THAT(cut.timing->samples_ms, ElementsAre(400));
  EXPECT_FALSE(cut.ended_too_soon({}, 50));
  EXPECT_TRUE(cut.ended_too_soon({}, 300));
}

TEST(Sampling, ABatchResolvesWhatTheClockDoesNot) {
  double now_ms = 0;
  const auto on_a_clock_of_microseconds = [&] {
    const double start = std::floor(1000 * now_ms);
    return (std::floor(1000 * (now_ms += 0.0003)) - start) / 1000;
  };
  EXPECT_NEAR(sample_batch(on_a_clock_of_microseconds, 0.001), 0.0003, 0.00001);
}

TEST(Sampling, ATimeThatCannotBeIsAnError) {
  for (const double time : {0.0, -1.0, std::nan(""), HUGE_VAL})
    EXPECT_THROW(sample_batch(giving({time}), 0.001), VariantFailure) << time;
  EXPECT_THROW(sample_batch(giving({0.1, -0.1, 0.1}), std::nullopt), VariantFailure);
}

TEST(Sampling, TheIntervalIsTheMediansOwn) {
  std::vector<double> samples(21);
  std::iota(samples.rbegin(), samples.rend(), 1);
  const Timing timing = summarize(samples);
  EXPECT_THAT((std::array{timing.low_ms, timing.time_ms, timing.high_ms}), ElementsAre(6, 11, 16));
}

TEST(Steadiness, MeasuresAgainAfterASlowSpellButNotForEver) {
  double now = 0;
  const Clock clock{[&] { return now; }, [&](double seconds) { now += seconds; }};
  int measurings = 0;
  Steadiness passing(giving({1, 2, 2, 2, 1}), 1.15, 5, clock);
  passing.in_quiet([&] { ++measurings; });
  EXPECT_EQ(measurings, 2);
  EXPECT_FALSE(passing.has_never_settled());

  now = 0;
  Steadiness lasting(giving({2}), 1.15, 5, clock);
  lasting.in_quiet([&] { ++measurings; });
  EXPECT_EQ(measurings, 3);
  EXPECT_NEAR(now, 5, 1e-9);
  EXPECT_TRUE(lasting.has_never_settled());
}

// The configurations are A = 0, -1, -2 and so on, so that the fixed rule prefers the last.
wire::Answer race_of(const std::vector<double>& true_ms, Noise& noise, uint32_t places = 0) {
  wire::Task task;
  task.set_contest_s(INFINITY);
  task.set_places(places);
  for (size_t i = 0; i < true_ms.size(); ++i)
    *task.add_configs() = to_wire(Sizes{{"A", -static_cast<int64_t>(i)}});
  Steadiness steadiness([&] { return noise.sample(1); }, 1.15, 10, noise.clock());
  return run_race(task, {[&](size_t config) { return Timing{noise.sample(true_ms[config])}; }, steadiness});
}

TEST(Race, OneTurnInASpellPutsNobodyOut) {
  const std::vector<double> true_ms{1, 1.06, 1.1, 1.2, 1.25};
  for (size_t disturbed = 0; disturbed < 2 * true_ms.size(); ++disturbed) {
    wire::Task task;
    task.set_contest_s(INFINITY);
    for (size_t i = 0; i < true_ms.size(); ++i)
      *task.add_configs() = to_wire(Sizes{{"A", -static_cast<int64_t>(i)}});
    Steadiness unaware({}, std::nullopt, 0, {[] { return 0.0; }, {}});
    size_t samples = 0;
    const auto sample_racer = [&](size_t config) {
      return Timing{true_ms[config] * (samples++ == disturbed ? 2 : 1)};
    };
    EXPECT_EQ(run_race(task, {sample_racer, unaware}).order(0), 0) << disturbed;
  }
}

// Each configuration takes `time_of` it and of the number of samples so far.
wire::Answer scripted_race(size_t configs, const std::function<double(size_t, size_t)>& time_of,
                           bool first_holds = false) {
  wire::Task task;
  task.set_contest_s(INFINITY);
  task.set_first_holds(first_holds);
  for (size_t i = 0; i < configs; ++i) *task.add_configs() = to_wire(Sizes{{"A", -static_cast<int64_t>(i)}});
  Steadiness unaware({}, std::nullopt, 0, {[] { return 0.0; }, {}});
  size_t samples = 0;
  return run_race(task, {[&](size_t config) { return Timing{time_of(config, samples++)}; }, unaware});
}

TEST(Race, FreshSamplesThatContradictItNameTheWinner) {
  const wire::Answer answer = scripted_race(2, [](size_t config, size_t sample) {
    const bool is_in_race = sample < 8;
    return config == 0 || !is_in_race ? 1 + 0.1 * static_cast<double>(config == 0 && !is_in_race) : 1.1;
  });
  EXPECT_THAT(answer.order(), ElementsAre(1, 0));
}

TEST(Race, OneThatIsFarBehindIsTimedAgainWhereTheDeviceHasSlowedDown) {
  const wire::Answer answer = scripted_race(
      2, [](size_t config, size_t sample) { return (config == 0 ? 1.0 : 2.0) * (sample < 8 ? 1 : 3); });
  EXPECT_EQ(answer.outcomes(0).timing().time_ms(), 3);
  EXPECT_EQ(answer.outcomes(1).timing().time_ms(), 6);
}

TEST(Race, AStoredWinnerHoldsAmongTiesButNotAgainstAFasterOne) {
  EXPECT_EQ(scripted_race(3, [](size_t, size_t) { return 1.0; }).order(0), 2);
  EXPECT_EQ(scripted_race(
                3, [](size_t, size_t) { return 1.0; }, true)
                .order(0),
            0);
  EXPECT_EQ(scripted_race(
                2, [](size_t config, size_t) { return config == 0 ? 1.05 : 1.0; }, true)
                .order(0),
            1);
}

TEST(Race, EndsOnceTheFinalistsSeparate) {
  Noise clear("jitter=0.02");
  const wire::Answer answer = race_of({3, 1, 2}, clear);
  EXPECT_THAT(answer.order(), ElementsAre(1, 2, 0));
  EXPECT_THAT(answer.ties(), IsEmpty());
  Noise close("jitter=0.05");
  race_of({1.02, 1, 1.01}, close);
  EXPECT_GT(close.samples(), 3 * clear.samples());
}

TEST(Race, NamesItsTiesAndBreaksThemAlikeEveryTime) {
  for (int seed = 0; seed < 20; ++seed) {
    Noise noise(fmt::format("jitter=0.002,seed={}", seed));
    const wire::Answer answer = race_of({1, 1.002, 1.003, 1.05}, noise);
    EXPECT_EQ(answer.order(0), 2);
    EXPECT_THAT(answer.ties(), testing::UnorderedElementsAre(0, 1));
  }
}

TEST(Race, TheWinnersTimeIsNeitherLuckyNorOfASlowSpell) {
  constexpr int kRaces = 400;
  double sum = 0;
  int held = 0;
  for (int seed = 0; seed < kRaces; ++seed) {
    Noise noise(fmt::format("jitter=0.05,spells=0.3,seed={}", seed));
    const wire::Answer answer = race_of(std::vector<double>(5, 1), noise);
    const wire::Timing& timing = answer.outcomes(static_cast<int>(answer.order(0))).timing();
    sum += timing.time_ms();
    held += timing.low_ms() <= 1 && 1 <= timing.high_ms() ? 1 : 0;
  }
  EXPECT_NEAR(sum / kRaces, 1, 0.005);
  EXPECT_GT(held, 0.92 * kRaces);
}

TEST(Race, AHeatKeepsTheBestAmongItsLeaders) {
  std::vector<double> true_ms(30, 1.08);
  true_ms[17] = 1;
  int kept = 0;
  for (int seed = 0; seed < 50; ++seed) {
    Noise noise(fmt::format("jitter=0.05,spells=0.3,seed={}", seed));
    const wire::Answer answer = race_of(true_ms, noise, 5);
    kept += static_cast<int>(std::count(answer.order().begin(), answer.order().begin() + 5, 17));
  }
  EXPECT_GE(kept, 48);
}

TEST(Noise, ItsSettingsAreChecked) {
  EXPECT_DOUBLE_EQ(Noise(" Slow = 0.5 , seed=3").sample(2), 3);
  EXPECT_THAT(error_of([] { Noise("jiter=0.1"); }), HasSubstr("did you mean 'jitter'"));
  EXPECT_THAT(error_of([] { Noise("jitter=5%"); }), HasSubstr("such as 0.05"));
  EXPECT_THAT(error_of([] { Noise("0.05"); }), HasSubstr("--replay-noise: expected NAME=NUMBER"));
}

}  // namespace
}  // namespace tunefarm::test
