#include "tests/support/simulation.h"

namespace tunefarm::test {
namespace {

TEST(Core, OnlyAdaptiveStrategiesWaitForTheWindow) {
  for (const auto& [strategy, busy] : {std::pair{"local", 8}, {"random", 16}}) {
    Simulation simulation{rugged, 16};
    simulation.run(submission(grid_problem(), strategy, 60));
    EXPECT_EQ(simulation.max_in_flight, busy) << strategy;
  }
}

TEST(Core, ALargerBudgetExtendsAndFreshStartsAnew) {
  Simulation simulation{rugged, 3};
  simulation.run(submission(grid_problem(), "auto", 21));
  auto submit = submission(grid_problem(), "auto", 50);
  EXPECT_EQ(trial_list(simulation.run(submit)), trial_list(Simulation{rugged}.run(submit)));
  EXPECT_EQ(simulation.measured, 50);
  const std::string first_campaign = simulation.last.campaign();

  submit.set_fresh_token("token");
  simulation.run(submit);
  EXPECT_EQ(simulation.measured, 100);
  submit.clear_fresh_token();
  simulation.run(submit);
  EXPECT_EQ(simulation.measured, 100);
  EXPECT_NE(simulation.last.campaign(), first_campaign);
}

TEST(Core, TimeThatWasSpentStaysSpent) {
  Simulation simulation{rugged};
  auto submit = submission(grid_problem(), "random", 1000);
  submit.mutable_budget()->set_seconds(10);
  const size_t trials = simulation.run(submit).trials.size();
  EXPECT_NEAR(simulation.last.runs(0).spent_s(), 10.5, 0.7);
  EXPECT_EQ(simulation.run(submit).trials.size(), trials);
  submit.mutable_budget()->set_seconds(20);
  EXPECT_GT(simulation.run(submit).trials.size(), trials);
  EXPECT_NEAR(simulation.last.runs(0).spent_s(), 20.5, 0.7);
}

TEST(Core, FinalistsThatFailGiveWayHoweverMany) {
  Simulation simulation{
      [](const Config& config, const wire::Task& task) {
        const bool broken =
            task.kind() == (a_of(config) == 0 ? wire::Task::CHECK : wire::Task::RACE) && a_of(config) < 2;
        return broken ? failure(Status::kWrongResult, "late") : timed(1 + static_cast<double>(a_of(config)));
      },
      3};
  const RunReport report = simulation.run(submission(grid_problem("range(3)"), "exhaustive", 1000));
  EXPECT_EQ(a_of(winner_of(report)), 2);
  EXPECT_EQ(report.failures().at(Status::kWrongResult), 24);
  EXPECT_EQ(simulation.store.profiles_of("scale").at(0).config, winner_of(report));
}

TEST(Core, ATimeOutIsMeasuredAgainUnderALooserLimitOnly) {
  Simulation simulation{[](const Config& config, const wire::Task& task) {
    if (a_of(config) == 0 || task.launch_limit_s() > 10) return timed(2 - static_cast<double>(a_of(config)));
    Outcome outcome = failure(Status::kTimeout, "slow");
    outcome.launch_limit_s = task.launch_limit_s();
    return outcome;
  }};
  auto submit = submission(grid_problem("range(2)"), "exhaustive", 1000);
  EXPECT_EQ(a_of(winner_of(simulation.run(submit))), 0);
  submit.mutable_budget()->set_launch_limit_s(5);
  simulation.run(submit);
  EXPECT_EQ(simulation.measured, 12 + 2 * 12);
  submit.mutable_budget()->set_launch_limit_s(20);
  EXPECT_EQ(a_of(winner_of(simulation.run(submit))), 1);
  EXPECT_EQ(simulation.measured, 12 + 3 * 12);
}

TEST(Core, AShortCampaignDoesNotUndoALongOne) {
  Simulation simulation{rugged};
  const Config best = winner_of(simulation.run(submission(grid_problem(), "exhaustive", 1000)));
  const RunReport hasty = simulation.run(submission(grid_problem(), "exhaustive", 4, 2));
  EXPECT_EQ(winner_of(hasty), best);
  EXPECT_EQ(hasty.standings[0].trial, std::nullopt);
  EXPECT_THAT(hasty.notes, ElementsAre(HasSubstr("the stored profile stays")));
  EXPECT_EQ(simulation.store.profiles_of("scale").at(0).config, best);
  // Nor does a narrower list of values, but a constraint that rules it out does.
  simulation.run(submission(grid_problem("range(2)"), "exhaustive", 1000));
  EXPECT_EQ(simulation.store.profiles_of("scale").at(0).config, best);
  const std::string grid = replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = \"range(12)\"\nB = \"range(12)\"");
  const Problem constrained = load_scale({{"scale.toml", replaced(grid, "[]", "[\"A < 2\"]")}});
  const Config narrowed = winner_of(simulation.run(submission(constrained, "exhaustive", 1000)));
  EXPECT_EQ(simulation.store.profiles_of("scale").at(0).config, narrowed);
}

TEST(Core, AProfileThatTurnsOutWrongIsWithdrawn) {
  Simulation simulation{rugged};
  simulation.run(submission(grid_problem("[1]"), "exhaustive", 1000));
  simulation.device = [](const Config& config, const wire::Task& task) {
    return task.kind() == wire::Task::CHECK ? failure(Status::kWrongResult, "at another size")
                                            : rugged(config, task);
  };
  const std::string stricter = replaced(kScaleToml, "{ n = 77 }", "{ n = 1 }");
  simulation.run(submission(
      load_scale({{"scale.toml", replaced(stricter, "[16, 32, 64]", "[16]\nA = [1]\nB = \"range(12)\"")}}),
      "exhaustive", 1000));
  EXPECT_THAT(simulation.store.profiles_of("scale"), IsEmpty());
}

TEST(Core, PatienceEndsAtTheSameTrialWithAnyWorkers) {
  auto submit = submission(grid_problem(), "random", 1000);
  submit.mutable_budget()->set_patience(15);
  const RunReport alone = Simulation{rugged}.run(submit);
  EXPECT_EQ(alone.trials.size(), alone.standings.at(0).trial.value() + 1 + 15);
  EXPECT_EQ(trial_list(Simulation(rugged, 16, 1, 0.05).run(submit)), trial_list(alone));
}

TEST(Core, WarmStartsFromOtherDevicesWithThePriorItBeganWith) {
  const auto on = [](const std::string& model, const std::string& strategy, uint64_t budget) {
    auto submit = submission(grid_problem(), strategy, budget);
    submit.mutable_search()->mutable_devices(0)->set_model(model);
    submit.mutable_search()->set_warm_start(true);
    return submit;
  };
  Simulation lab{rugged, 3};
  const Config best = winner_of(lab.run(on("teacher", "exhaustive", 1000)));
  Simulation undisturbed{rugged};
  undisturbed.store = lab.store;

  const RunReport begun = lab.run(on("pupil", "auto", 12));
  EXPECT_EQ(begun.trials.at(1).config, best);
  ASSERT_EQ(begun.prior.size(), 1);
  EXPECT_EQ(begun.prior[0].device().model(), "teacher");
  EXPECT_EQ(begun.prior[0].trials(), 144);
  lab.run(on("latecomer", "random", 50));
  EXPECT_EQ(trial_list(lab.run(on("pupil", "auto", 40))),
            trial_list(undisturbed.run(on("pupil", "auto", 40))));

  auto cold = on("pupil", "auto", 40);
  cold.mutable_search()->set_warm_start(false);
  EXPECT_EQ(trial_list(lab.run(cold)), trial_list(Simulation{rugged}.run(cold)));
}

TEST(Core, TwoBudgetsOfOneCampaignDoNotAddUpToNone) {
  Simulation simulation{rugged};
  auto by_time = submission(grid_problem(), "random", 0);
  by_time.mutable_budget()->clear_trials();
  by_time.mutable_budget()->set_seconds(5);
  wire::ToCoordinator by_trials;
  *by_trials.mutable_submit() = as_order(submission(grid_problem(), "random", 2));
  simulation.ask(by_trials);
  EXPECT_THAT(simulation.run(as_order(by_time)).trials.size(), AllOf(testing::Gt(2), testing::Lt(30)));
}

}  // namespace
}  // namespace tunefarm::test
