// Compiling ahead, stragglers and the time budget, on the simulated core.
#include "tests/support/simulation.h"

namespace tunefarm::test {
namespace {

using testing::Each;
using testing::Pair;

Outcome smooth(const Config& config, const wire::Task& /*task*/) {
  return timed(1 + static_cast<double>(std::abs(a_of(config) - 7)) +
               static_cast<double>(Hasher().add(to_string(config)).seed() % 1000) / 400);
}

// One worker with eight compilers, whose device answers at once.
class Builds : public testing::Test {
 protected:
  Builds() {
    simulation_.fleet[0].compilers.count = 8;
    simulation_.seconds_of = [](const wire::Task&) { return 0; };
    simulation_.compiling.milliseconds = [](const Config&) { return 2000; };
  }

  // Makes the compile of one of the search's trials take this long, and returns its configuration.
  std::string slow_down(const wire::ToCoordinator::Submit& submit, size_t trial, double milliseconds) {
    Simulation rehearsal{smooth};
    rehearsal.compiling = simulation_.compiling;
    std::string slow = to_string(rehearsal.run(submit).trials.at(trial).config);
    simulation_.compiling.milliseconds = [slow, milliseconds](const Config& config) {
      return to_string(config) == slow ? milliseconds : 2000;
    };
    return slow;
  }

  static wire::ToCoordinator::Submit for_seconds(const Problem& problem, const std::string& strategy,
                                                 double seconds) {
    auto submit = submission(problem, strategy, 1000);
    submit.mutable_budget()->set_seconds(seconds);
    return submit;
  }

  static std::vector<std::string> configs_in(const RunReport& report) {
    std::vector<std::string> configs;
    for (const RunReport::Trial& trial : report.trials) configs.push_back(to_string(trial.config));
    return configs;
  }

  Simulation simulation_{smooth};
};

TEST_F(Builds, CompileEachProgramOnceForAllSizesAndNeverOnTheDevice) {
  simulation_.run(submission(grid_problem_at({64, 128, 256}), "auto", 40));
  EXPECT_THAT(simulation_.compiling.begun, Each(Pair(testing::_, 1)));
  EXPECT_EQ(simulation_.compiling.on_devices, 1) << "the baseline, while the compilers start";
  for (const wire::Progress::Run& run : simulation_.last.runs()) EXPECT_EQ(run.done(), 40);
}

TEST_F(Builds, KeepTheCompilersBusy) {
  simulation_.compiling.milliseconds = [](const Config& config) { return 5 * uneven_compile_ms(config); };
  simulation_.run(for_seconds(grid_problem("range(100)"), "random", 200));
  const wire::Effort& effort = simulation_.last.searching();
  EXPECT_GT(effort.compilers_offered_s(), 8 * 200);
  EXPECT_GT(effort.compilers_busy_s(), 0.9 * effort.compilers_offered_s());
  EXPECT_LE(effort.compilers_busy_s(), effort.compilers_offered_s());
}

TEST_F(Builds, AStragglerNeitherHoldsTheSearchNorOutlivesTheBudget) {
  const auto submit = for_seconds(grid_problem(), "auto", 25);
  const std::string slow = slow_down(submit, 12, 55'000);
  const double began_at = simulation_.now();
  const RunReport report = simulation_.run(submit);

  EXPECT_GT(report.trials.size(), 12 + 3 * 8) << "far past the window behind it";
  EXPECT_THAT(configs_in(report), Not(testing::Contains(slow)));
  EXPECT_LT(simulation_.now() - began_at, 25 + 12);
  simulation_.pass(2);
  EXPECT_EQ(simulation_.fleet[0].compilers.held(), 0);

  // The same command finds no time left, and a larger budget fills the hole.
  const size_t measured = simulation_.measured;
  EXPECT_EQ(configs_in(simulation_.run(submit)), configs_in(report));
  EXPECT_EQ(simulation_.measured, measured);
  const auto longer = submission(grid_problem(), "auto", 120);
  Simulation unbroken{smooth};
  unbroken.compiling = simulation_.compiling;
  EXPECT_EQ(configs_in(simulation_.run(longer)), configs_in(unbroken.run(longer)));
}

TEST_F(Builds, AStragglerOnADeviceDoesNotOutliveTheBudget) {
  simulation_.fleet[0].compilers.count = 0;
  const auto submit = for_seconds(grid_problem(), "random", 10);
  slow_down(submit, 3, 55'000);
  const double began_at = simulation_.now();
  EXPECT_EQ(simulation_.run(submit).trials.size(), 3);
  EXPECT_LT(simulation_.now() - began_at, 10 + 12);
}

TEST_F(Builds, SettingUpIsNotTakenFromTheBudget) {
  const auto submit = for_seconds(grid_problem_at({64, 128}), "random", 8);
  std::set<std::string> set_up;
  simulation_.compiling.milliseconds = [](const Config&) { return 0; };
  simulation_.seconds_of = [&](const wire::Task& task) {
    return set_up.insert(task.sizes(0).SerializeAsString()).second ? 20 : 0.25;
  };
  simulation_.run(submit);
  const auto& runs = simulation_.last.runs();
  EXPECT_GE(runs[0].done() + runs[1].done(), 16);
  EXPECT_NEAR(runs[0].spent_s() + runs[1].spent_s(), 8, 1);
}

TEST_F(Builds, ACompileThatFailsNeverReachesTheDevice) {
  const auto status_of = [](const Config& config) {
    return a_of(config) == 3 ? Status::kCompileError : a_of(config) == 4 ? Status::kTimeout : Status::kOk;
  };
  simulation_.compiling.verdict = [&](const Config& config) {
    return status_of(config) == Status::kOk ? Outcome() : failure(status_of(config), "no");
  };
  simulation_.device = [&](const Config& config, const wire::Task& task) {
    EXPECT_EQ(status_of(config), Status::kOk) << to_string(config);
    return smooth(config, task);
  };
  simulation_.run(submission(grid_problem_at({64, 128}), "exhaustive", 1000));
  for (const wire::Progress::Run& run : simulation_.last.runs()) {
    const RunReport report = read_report(simulation_.store, run);
    EXPECT_EQ(report.trials.size(), 144);
    for (const RunReport::Trial& trial : report.trials) {
      EXPECT_EQ(trial.outcome.status, status_of(trial.config));
      EXPECT_EQ(simulation_.compiling.begun[to_string(trial.config)],
                status_of(trial.config) == Status::kTimeout ? 2 : 1);
    }
  }
}

TEST_F(Builds, AnIdleMachineSharesLongMeasurements) {
  simulation_.fleet[0].compilers.count = 64;
  simulation_.fleet.emplace_back().compilers.count = 64;
  simulation_.seconds_of = [](const wire::Task&) { return 10; };
  std::array<size_t, 2> trials{};
  for (size_t worker = 0; worker < 2; ++worker) {
    simulation_.fleet[worker].distort = [&trials, worker](const wire::Task& task, wire::Answer&) {
      trials.at(worker) += task.kind() == wire::Task::MEASURE ? 1 : 0;
    };
  }
  simulation_.run(submission(grid_problem(), "random", 60));
  EXPECT_THAT(trials, Each(testing::Ge(20)));
}

}  // namespace
}  // namespace tunefarm::test
