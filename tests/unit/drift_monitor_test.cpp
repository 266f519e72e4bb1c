// What the coordinator makes of its workers' readings, and of configurations that are the same program.
#include "problem/duplicates.h"
#include "tests/support/simulation.h"
#include "worker/supervisor/problem_cache.h"

namespace tunefarm::test {
namespace {

// The best is A=7 B=0, and six others are within 6% of it.
Outcome gentle(const Config& config, const wire::Task& /*task*/) {
  return timed(10 + 0.25 * static_cast<double>(std::abs(a_of(config) - 7)) +
               0.2 * static_cast<double>(config[2].second.integer()));
}

// Its times and its readings are so many times the true ones.
void pace(Simulation::Worker& worker, const std::function<double(const wire::Task&)>& factor_of) {
  worker.distort = [=](const wire::Task& task, wire::Answer& answer) {
    const double factor = factor_of(task);
    for (wire::Outcome& outcome : *answer.mutable_outcomes()) {
      if (!outcome.has_timing()) continue;
      *outcome.mutable_timing() = to_wire(summarize({factor * outcome.timing().time_ms()}));
      outcome.set_compile_ms(1000);
    }
    if (task.has_canary())
      answer.set_canary_ms(factor * gentle(config_from(task.canary().config()), task).timing->time_ms);
  };
}

TEST(DriftMonitor, WhatLostInASlowSpellIsMeasuredAgain) {
  Simulation lab(gentle);
  pace(lab.fleet[0], [&](const wire::Task&) { return lab.measured >= 80 && lab.measured < 90 ? 1.5 : 1; });
  const RunReport report = lab.run(submission(grid_problem(), "exhaustive", 144));
  EXPECT_EQ(to_string(winner_of(report)), "BLOCK=16 A=7 B=0");
  EXPECT_EQ(report.find(report.standings[0].trial.value())->repeats, 1);
  EXPECT_LT(lab.measured, 144 + 10) << "only those that might have won";
}

TEST(DriftMonitor, SpellsAsShortAsATrialAreNotTakenForNoise) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Simulation lab(gentle, 1, seed);
    double max_quiet = 0;
    pace(lab.fleet[0], [&](const wire::Task& task) {
      if (task.kind() == wire::Task::RACE)
        max_quiet =
            task.canary().max_ms() / gentle(config_from(task.canary().config()), task).timing->time_ms;
      return lab.measured <= 144 && lab.measured % 3 == 0 ? 2 : 1;
    });
    EXPECT_EQ(to_string(winner_of(lab.run(submission(grid_problem(), "random", 144, seed)))),
              "BLOCK=16 A=7 B=0")
        << seed;
    EXPECT_THAT(max_quiet, AllOf(testing::Gt(1), testing::Lt(1.2))) << seed;
  }
}

TEST(DriftMonitor, RepeatsAreBoundedOnADeviceThatNeverSettles) {
  Simulation lab(gentle);
  pace(lab.fleet[0],
       [&](const wire::Task&) { return lab.measured / 12 % 3 == 1 || lab.measured > 144 ? 1.6 : 1; });
  for (const RunReport::Trial& trial : lab.run(submission(grid_problem(), "exhaustive", 144)).trials)
    EXPECT_LE(trial.repeats, 2);
  EXPECT_THAT(lab.measured, AllOf(testing::Gt(144), testing::Le(144 + 144 / 5)));
}

TEST(DriftMonitor, AHotCardChoosesNeitherTheWinnerNorItsTime) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Simulation lab(gentle, 2, seed);
    pace(lab.fleet[seed % 2], [](const wire::Task&) { return 1.12; });
    pace(lab.fleet[1 - seed % 2], [](const wire::Task&) { return 1; });
    const RunReport report = lab.run(submission(grid_problem(), "random", 144, seed));
    EXPECT_EQ(to_string(winner_of(report)), "BLOCK=16 A=7 B=0") << seed;
    EXPECT_EQ(report.standings[0].timing.time_ms, 10) << seed;
  }
}

TEST(DriftMonitor, RepeatsAndHeatsOutliveEveryFault) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Simulation lab(gentle, 3, seed, 0.03);
    for (Simulation::Worker& worker : lab.fleet)
      pace(worker,
           [&](const wire::Task&) { return lab.measured / 10 % 4 == 3 && lab.measured < 144 ? 1.3 : 1; });
    const RunReport report = lab.run(as_order(submission(grid_problem(), "random", 144, seed)));
    EXPECT_EQ(report.trials.size(), 144) << seed;
    EXPECT_LE(report.standings[0].timing.time_ms, 10.25) << seed;
  }
}

Problem grid_with(const std::string& code) {
  return load_scale(
      {{"scale.toml", replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = \"range(3)\"\nB = \"range(4)\"")},
       {"scale.cl", code}});
}

TEST(DuplicateFinder, OnlyWhatCannotMatterIsIgnored) {
  for (const auto& [code, programs] :
       std::map<std::string, size_t>{{"", 1},
                                     {"A; // B", 3},
                                     {"A + B", 12},
                                     {"#if A == 1 || !(A < 2)\nB\n#endif", 5},
                                     {"#if !A\n#elif A > 1\nB\n#else\n#endif", 6},
                                     {"#if A\n#if B >= 2\nx\n#endif\n#endif", 3},
                                     {"#ifndef A\n#define A B\n#endif\nA", 3},
                                     {"#if A % 2\nB\n#endif", 5},
                                     {"#if A & 2\nB\n#endif", 12},
                                     {"#ifdef __FAST_RELAXED_MATH__\n#else\nB\n#endif", 4},
                                     {"#undef A\n#define A 1\n#if A\nB\n#endif", 12},
                                     {"#if A == 010 - 8\nB\n#endif", 12},
                                     {"#if 0 /* \n #endif */\nA\n#endif\nB", 4},
                                     {"#include <unknown.h>", 12}}) {
    const Problem problem = grid_with(code);
    const DuplicateFinder duplicates(problem);
    std::set<std::string> keys;
    for (int point = 0; point < 12; ++point)
      keys.insert(duplicates.key(problem.main_size,
                                 {{"BLOCK", Value(16)}, {"A", Value(point / 4)}, {"B", Value(point % 4)}},
                                 small_gpu()));
    EXPECT_EQ(keys.size(), programs) << code;
  }
}

TEST(MacroPruner, LeavesOutOnlyWhatTheSourceCannotName) {
  const std::string all = "#define A 1\n#define BLOCK 16\n#define TILE_X 2\n";
  MacroPruner pruner;
  const auto kept = [&](const std::string& code, const std::string& macros, const std::string& options = "") {
    const Source source{code, code};
    return pruner.pruned({.source = &source, .macros = macros, .options = options}).macros;
  };
  for (const auto& [code, macros] :
       std::map<std::string, std::string>{{"x; // BLOCK", ""},
                                          {"A + BLOCKS", "#define A 1\n"},
                                          {"#if 0\n#elif defined(A)\n#endif", "#define A 1\n"},
                                          {"BLO\\\nCK", "#define BLOCK 16\n"},
                                          {"#define OF(axis) TILE_##axis", "#define TILE_X 2\n"},
                                          {"#include <unknown.h>", all}}) {
    EXPECT_EQ(kept(code, all), macros) << code;
  }
  EXPECT_EQ(kept("WIDTH", all, "-DWIDTH=BLOCK"), "#define BLOCK 16\n");
  EXPECT_EQ(kept("Z", all + "#define Z A + 1\n"), "#define A 1\n#define Z A + 1\n");
  EXPECT_EQ(kept("x", ""), "");
}

TEST(DuplicateFinder, APastedNameAndALaunchCount) {
  const Problem problem =
      load_scale({{"scale.toml", replaced(kScaleToml, "[16, 32, 64]", "[16, 32]\nTILE_X = [1, 2]")},
                  {"scale.cl", "#define OF(axis) TILE_##axis"}});
  const auto key = [&](int block, int tile) {
    return DuplicateFinder(problem).key(problem.main_size, {{"BLOCK", Value(block)}, {"TILE_X", Value(tile)}},
                                        small_gpu());
  };
  EXPECT_NE(key(16, 1), key(16, 2));
  EXPECT_NE(key(16, 1), key(32, 1));
}

TEST(DuplicateFinder, AreMeasuredOnceAndRaceOnceWithAnyFleet) {
  const auto by_a = [](const Config& config, const wire::Task&) {
    return timed(5 - static_cast<double>(a_of(config)));
  };
  for (const size_t workers : {1, 6}) {
    Simulation lab(by_a, workers);
    const RunReport report = lab.run(submission(grid_with("A"), "random", 12));
    EXPECT_EQ(lab.measured, 3);
    EXPECT_THAT(report.standings, testing::SizeIs(3));
    ASSERT_THAT(report.trials, testing::SizeIs(12));
    for (const RunReport::Trial& trial : report.trials)
      EXPECT_EQ(a_of(trial.config), a_of(report.find(trial.same_as.value_or(trial.number))->config));
  }
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const RunReport report =
        Simulation(by_a, 3, seed, 0.05).run(as_order(submission(grid_with("A"), "auto", 12)));
    EXPECT_THAT(report.trials, testing::SizeIs(12)) << seed;
    EXPECT_EQ(a_of(winner_of(report)), 2) << seed;
  }
}

TEST(DuplicateFinder, FailTogetherAndCannotOutlastATimeBudget) {
  auto timed_search = submission(
      scale_with("[16, 32, 64]", "[16]\nA = [1]\nC = \"range(999)\"\nD = \"range(999)\""), "random", 0);
  timed_search.mutable_budget()->clear_trials();
  timed_search.mutable_budget()->set_seconds(3);
  for (uint64_t seed = 0; seed < 8; ++seed) {
    bool has_slipped = false;
    Simulation lab(
        [&](const Config& config, const wire::Task& task) {
          if (a_of(config) == 0 && task.kind() == wire::Task::RACE && !std::exchange(has_slipped, true))
            return failure(Status::kWrongResult, "only once");
          return timed(1 + static_cast<double>(a_of(config)));
        },
        1, seed);
    const RunReport report = lab.run(submission(grid_with("A"), "exhaustive", 12));
    EXPECT_EQ(a_of(winner_of(report)), 1) << seed;
    EXPECT_EQ(report.failures().at(Status::kWrongResult), 4) << seed;

    // A duplicate costs 5 ms, whether or not its original has its result yet.
    EXPECT_THAT(lab.run(timed_search).trials, testing::SizeIs(testing::Le(2 + 3000 / 5))) << seed;
  }
}

TEST(DriftMonitor, ARepeatThatCrashesOnceHoldsNothingUp) {
  bool has_crashed = false;
  Simulation lab([&](const Config& config, const wire::Task& task) {
    const bool is_repeat = task.kind() == wire::Task::MEASURE && task.canary().max_ms() > 0;
    return is_repeat && !std::exchange(has_crashed, true) ? failure(Status::kCrash, "once")
                                                          : gentle(config, task);
  });
  pace(lab.fleet[0], [&](const wire::Task&) { return lab.measured >= 80 && lab.measured < 90 ? 1.5 : 1; });
  EXPECT_EQ(to_string(winner_of(lab.run(submission(grid_problem(), "exhaustive", 144)))), "BLOCK=16 A=7 B=0");
  EXPECT_TRUE(has_crashed);
}

TEST(ProblemCache, ADataFileTravelsOnce) {
  const auto with_input = [](const std::string& contents) {
    wire::Problem problem;
    wire::Problem::File& file = *problem.add_files();
    file.set_path("x.npy");
    file.set_hash(hash_of("numbers"));
    file.set_contents(contents);
    return problem;
  };
  ProblemCache cache;
  cache.add("too soon", with_input(""));
  EXPECT_EQ(cache.find("too soon"), nullptr);
  cache.add("first", with_input("numbers"));
  EXPECT_THAT(cache.known_files(), ElementsAre(hash_of("numbers")));
  cache.add("edited", with_input(""));
  EXPECT_EQ(cache.find("edited")->files(0).contents(), "numbers");
}

}  // namespace
}  // namespace tunefarm::test
