#include "common/hash.h"
#include "tests/support/simulation.h"

namespace tunefarm::test {
namespace {

Problem grid_problem(const std::string& values = "range(12)") {
  return scale_with("[16, 32, 64]", "[16]\nA = \"" + values + "\"\nB = \"range(12)\"");
}

int64_t a_of(const Config& config) { return config[1].second.integer(); }

Outcome rugged(const Config& config, const wire::Task& /*task*/) {
  const uint64_t noise = Hasher().add(to_string(config)).seed();
  if (noise % 7 == 0) return failure(Status::kCompileError, "no");
  return timed(1 + static_cast<double>(std::abs(a_of(config) - 7)) + static_cast<double>(noise % 1000) / 400);
}

std::vector<std::string> trial_list(const RunReport& report) {
  std::vector<std::string> list;
  for (const RunReport::Trial& trial : report.trials) {
    list.push_back(to_string(trial.config) + to_string(trial.outcome.status));
  }
  return list;
}

const Config& winner_of(const RunReport& report) {
  return report.trials[report.standings.at(0).trial].config;
}

TEST(Core, GivesTheSameTrialsWithAnyWorkersDelaysAndFaults) {
  for (const std::string& strategy : strategy_names()) {
    const auto submit = submission(grid_problem(), strategy, 60);
    const RunReport calm = Simulation{rugged}.run(submit);
    ASSERT_EQ(calm.trials.size(), 60);
    for (uint64_t seed = 0; seed < 9; ++seed) {
      SCOPED_TRACE(strategy + ", seed " + std::to_string(seed));
      Simulation simulation{rugged, std::array<size_t, 3>{1, 3, 16}[seed % 3], seed, seed < 3 ? 0 : 0.1};
      const RunReport report = simulation.run(submit);
      EXPECT_EQ(trial_list(report), trial_list(calm));
      EXPECT_EQ(winner_of(report), winner_of(calm));
      EXPECT_EQ(std::ranges::count_if(simulation.store.logs.begin()->second, &wire::LogEntry::has_measured),
                60);
    }
  }
}

TEST(Core, OnlyAdaptiveStrategiesWaitForTheWindow) {
  for (const auto& [strategy, busy] : {std::pair{"local", 8}, {"random", 16}}) {
    Simulation simulation{rugged, 16};
    simulation.run(submission(grid_problem(), strategy, 60));
    EXPECT_EQ(simulation.most_in_flight, busy) << strategy;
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
  submit.set_time_budget_s(10);
  const size_t trials = simulation.run(submit).trials.size();
  EXPECT_NEAR(simulation.last.runs(0).spent_s(), 10.5, 0.7);
  EXPECT_EQ(simulation.run(submit).trials.size(), trials);
  submit.set_time_budget_s(20);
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
  EXPECT_EQ(simulation.store.profiles.begin()->second.config, winner_of(report));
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
  submit.set_launch_limit_s(5);
  simulation.run(submit);
  EXPECT_EQ(simulation.measured, 24);
  submit.set_launch_limit_s(20);
  EXPECT_EQ(a_of(winner_of(simulation.run(submit))), 1);
  EXPECT_EQ(simulation.measured, 36);
}

TEST(Core, AShortCampaignDoesNotUndoALongOne) {
  Simulation simulation{rugged};
  const Config best = winner_of(simulation.run(submission(grid_problem(), "exhaustive", 1000)));
  const RunReport hasty = simulation.run(submission(grid_problem(), "exhaustive", 4, 2));
  EXPECT_NE(winner_of(hasty), best);
  EXPECT_THAT(hasty.notes, ElementsAre(HasSubstr("the stored profile stays")));
  EXPECT_EQ(simulation.store.profiles.begin()->second.config, best);
  // It does go once its configuration has left the space.
  const Config narrowed = winner_of(simulation.run(submission(grid_problem("range(2)"), "exhaustive", 1000)));
  EXPECT_EQ(simulation.store.profiles.begin()->second.config, narrowed);
}

TEST(Core, AProfileThatTurnsOutWrongIsWithdrawn) {
  Simulation simulation{rugged};
  simulation.run(submission(grid_problem("[1]"), "exhaustive", 1000));
  simulation.device = [](const Config&, const wire::Task&) {
    return failure(Status::kWrongResult, "at another size");
  };
  const std::string stricter = replaced(kScaleToml, "{ n = 77 }", "{ n = 1 }");
  simulation.run(submission(
      load_scale({{"scale.toml", replaced(stricter, "[16, 32, 64]", "[16]\nA = [1]\nB = \"range(12)\"")}}),
      "exhaustive", 1000));
  EXPECT_THAT(simulation.store.profiles, IsEmpty());
}

TEST(Core, PatienceEndsAtTheSameTrialWithAnyWorkers) {
  auto submit = submission(grid_problem(), "random", 1000);
  submit.set_patience(15);
  const RunReport alone = Simulation{rugged}.run(submit);
  EXPECT_EQ(alone.trials.size(), alone.standings.at(0).trial + 1 + 15);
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
  MemoryStore store;
  Core core(store, 1);
  wire::ToCoordinator message;
  *message.mutable_submit() = submission(grid_problem(), "random", 1);
  core.receive("by trials", wire::Member::SUBMITTER, message, 0);
  message.mutable_submit()->clear_trial_budget();
  message.mutable_submit()->set_time_budget_s(1);
  core.receive("by time", wire::Member::SUBMITTER, message, 0);
  *message.mutable_heartbeat()->mutable_device() = to_wire(small_gpu());
  core.receive("worker", wire::Member::WORKER, message, 0);
  message.mutable_result()->set_lease(core.step(0).messages.at(0).message.lease().id());
  *message.mutable_result()->mutable_answer()->add_outcomes() = to_wire(timed(1));
  core.receive("worker", wire::Member::WORKER, message, 2);
  EXPECT_EQ(core.step(2).messages.at(1).message.lease().task().kind(), wire::Task::CHECK);
}

class CoreWithALease : public testing::Test {
 protected:
  CoreWithALease() {
    wire::ToCoordinator message;
    *message.mutable_submit() = submission(grid_problem(), "random", 10);
    core_.receive("client", wire::Member::SUBMITTER, message, 0);
    *message.mutable_heartbeat()->mutable_device() = to_wire(small_gpu());
    core_.receive("worker", wire::Member::WORKER, message, 0);
    result_.mutable_result()->set_lease(core_.step(0).messages.at(0).message.lease().id());
    *result_.mutable_result()->mutable_answer()->add_outcomes() = to_wire(timed(1));
  }

  MemoryStore store_;
  Core core_{store_, 1};
  wire::ToCoordinator result_;
};

TEST_F(CoreWithALease, AcknowledgesNothingThatIsNotOnDisk) {
  store_.refuses_writes = true;
  core_.receive("worker", wire::Member::WORKER, result_, 1);
  EXPECT_THROW(core_.step(1), StoreError);
}

TEST_F(CoreWithALease, TakesAResultOnlyFromItsHolderAndOnlyWithARealTime) {
  core_.receive("another", wire::Member::WORKER, result_, 1);
  core_.receive("client", wire::Member::SUBMITTER, result_, 1);
  result_.mutable_result()->mutable_answer()->mutable_outcomes(0)->mutable_timing()->set_time_ms(0);
  core_.receive("worker", wire::Member::WORKER, result_, 1);
  const std::vector<Core::Envelope> replies = core_.step(1).messages;
  EXPECT_THAT(replies.at(1).message.refusal(), HasSubstr("does not allow"));
  EXPECT_THAT(replies.at(2).message.refusal(), HasSubstr("not positive"));
  EXPECT_THAT(store_.outcomes, IsEmpty());
}

}  // namespace
}  // namespace tunefarm::test
