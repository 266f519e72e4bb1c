// Whether the worker or the configuration is at fault.
#include "tests/support/simulation.h"

namespace tunefarm::test {
namespace {

wire::FromCoordinator::Status status_in(Simulation& simulation) {
  wire::ToCoordinator request;
  request.mutable_status();
  return simulation.ask(request).status();
}

std::vector<std::string> quarantine_reasons(Simulation& simulation) {
  std::vector<std::string> reasons;
  const wire::FromCoordinator::Status status = status_in(simulation);
  for (const wire::WorkerStatus& worker : status.workers()) {
    if (worker.state() == wire::WorkerStatus::QUARANTINED) reasons.push_back(worker.reason());
  }
  return reasons;
}

// The worker computes wrongly once it has done so many tasks, until `is_mended`.
void break_after(Simulation::Worker& worker, int tasks, const bool& is_mended) {
  worker.distort = [tasks, &is_mended](const wire::Task&, wire::Answer& answer) mutable {
    if (--tasks >= 0 || is_mended) return;
    answer.Clear();
    *answer.add_outcomes() = to_wire(failure(Status::kWrongResult, "a flipped bit"));
  };
}

TEST(Blame, ACrashIsTriedOnAnotherWorkerAndThenIsTheConfigurations) {
  Simulation simulation{[](const Config& config, const wire::Task&) {
                          return a_of(config) == 1 ? failure(Status::kCrash, "signal 11") : timed(2);
                        },
                        3};
  const RunReport report = simulation.run(as_order(submission(grid_problem("range(3)"), "random", 1000)));
  EXPECT_EQ(report.failures().at(Status::kCrash), 12);
  for (const RunReport::Trial& trial : report.trials) {
    ASSERT_EQ(trial.retries.size(), trial.outcome.ok() ? 0 : 1);
    for (const Outcome& retry : trial.retries) EXPECT_NE(retry.worker, trial.outcome.worker);
  }
  EXPECT_THAT(quarantine_reasons(simulation), IsEmpty());
}

TEST(Blame, ACrashThatDoesNotRepeatCostsNoTrial) {
  const auto submit = as_order(submission(grid_problem(), "local", 40));
  Simulation simulation{rugged};
  simulation.fleet[0].distort = [tasks = 0](const wire::Task&, wire::Answer& answer) mutable {
    if (++tasks == 9) *answer.mutable_outcomes(0) = to_wire(failure(Status::kCrash, "signal 7"));
  };
  EXPECT_EQ(trial_list(simulation.run(submit)), trial_list(Simulation{rugged}.run(submit)));
}

TEST(Blame, ABrokenWorkerIsQuarantinedItsResultsAreMeasuredAgainAndItMayReturn) {
  const auto submit = as_order(submission(grid_problem(), "exhaustive", 1000));
  Simulation simulation{rugged, 2};
  bool is_mended = false;
  break_after(simulation.fleet[0], 20, is_mended);
  const RunReport report = simulation.run(submit);
  EXPECT_EQ(trial_list(report), trial_list(Simulation{rugged}.run(submit)));
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("was put in quarantine")));
  EXPECT_THAT(quarantine_reasons(simulation), ElementsAre(HasSubstr("gave wrong_result: a flipped bit")));
  // Nor does a later campaign take its word from the store.
  EXPECT_FALSE(simulation.run(as_order(submission(grid_problem(), "random", 1000)))
                   .failures()
                   .contains(Status::kWrongResult));

  break_after(simulation.fleet[0], 5, is_mended);
  simulation.run(as_order(submission(grid_problem("range(20, 24)"), "random", 1000)));
  ASSERT_THAT(quarantine_reasons(simulation), Not(IsEmpty()));
  is_mended = true;
  simulation.pass(70);
  EXPECT_THAT(quarantine_reasons(simulation), IsEmpty());
}

void scale_times(Simulation::Worker& worker, const double& factor) {
  worker.distort = [&factor](const wire::Task&, wire::Answer& answer) {
    for (wire::Outcome& outcome : *answer.mutable_outcomes()) {
      if (outcome.has_timing()) outcome = to_wire(timed(factor * outcome.timing().time_ms()));
    }
  };
}

TEST(Blame, ACardThatWasAlwaysSlowIsOutvotedEvenWhereItCameFirst) {
  wire::ToCoordinator request;
  *request.mutable_submit() = as_order(submission(grid_problem("range(60)"), "exhaustive", 1000));
  Simulation simulation{rugged};
  const double factor = 10;
  scale_times(simulation.fleet[0], factor);
  simulation.ask(request);
  simulation.pass(150);
  simulation.fleet.emplace_back();
  EXPECT_EQ(winner_of(simulation.run(request.submit())), winner_of(Simulation{rugged}.run(request.submit())));
  EXPECT_THAT(quarantine_reasons(simulation), ElementsAre(HasSubstr(" ms, not ")));
}

TEST(Blame, AFastClockStaysInQuarantineButAClassThatChangesTogetherDoesNot) {
  wire::ToCoordinator request;
  *request.mutable_submit() = as_order(submission(grid_problem("range(900)"), "exhaustive", 100'000));
  for (const auto& [changing, change, quarantined] : {std::tuple{1, 0.1, 1}, {3, 0.1, 0}, {3, 10.0, 0}}) {
    // Where all slow down, much depends on who is checked first, so that case gets more seeds.
    for (uint64_t seed = 0; seed < (change > 1 ? 24U : 4U); ++seed) {
      Simulation simulation{rugged, 3, seed};
      double factor = 1;
      for (int i = 0; i < changing; ++i) scale_times(simulation.fleet[i], factor);
      simulation.ask(request);
      simulation.pass(20);
      factor = change;
      simulation.pass(400);
      for (int look = 0; look < 20; ++look, simulation.pass(5)) {
        EXPECT_EQ(quarantine_reasons(simulation).size(), quarantined)
            << changing << " by " << change << ", seed " << seed;
      }
    }
  }
}

void starve(const wire::Task& /*task*/, wire::Answer& answer) {
  answer.Clear();
  *answer.add_outcomes() = to_wire(failure(Status::kOverLimits, "too little memory"));
  answer.set_machine_bound(true);
}

TEST(Blame, ALackOfMemoryIsHeldNeitherAgainstTheWorkerNorAgainstTheTrialForGood) {
  const auto submit = as_order(submission(grid_problem(), "random", 30));
  Simulation mixed{rugged, 2};
  mixed.fleet[1].distort = starve;
  EXPECT_THAT(mixed.run(submit).notes, ElementsAre(HasSubstr("too little memory")));
  mixed.pass(2);
  EXPECT_THAT(quarantine_reasons(mixed), IsEmpty());

  Simulation alone{rugged};
  alone.fleet[0].distort = starve;
  EXPECT_THAT(alone.run(submit).standings, IsEmpty());
  alone.fleet[0].distort = nullptr;
  EXPECT_EQ(trial_list(alone.run(as_order(submit))), trial_list(Simulation{rugged}.run(submit)));
}

TEST(Blame, TheOnlyWorkerBreakingHoldsTheCampaignAndSpoilsNothing) {
  wire::ToCoordinator request;
  *request.mutable_submit() = as_order(submission(grid_problem(), "exhaustive", 1000));
  Simulation simulation{rugged};
  bool is_mended = false;
  break_after(simulation.fleet[0], 30, is_mended);
  simulation.ask(request);
  simulation.pass(300);
  EXPECT_EQ(status_in(simulation).campaigns(0).state(), wire::Progress::RUNNING);
  EXPECT_THAT(quarantine_reasons(simulation), Not(IsEmpty()));
  is_mended = true;
  EXPECT_EQ(trial_list(simulation.run(request.submit())),
            trial_list(Simulation{rugged}.run(request.submit())));
}

TEST(Blame, AKernelThatFailsEverywhereQuarantinesNobody) {
  Simulation simulation{[](const Config&, const wire::Task&) { return failure(Status::kWrongResult, "no"); },
                        3};
  const RunReport report = simulation.run(as_order(submission(grid_problem(), "random", 30)));
  EXPECT_EQ(report.failures().at(Status::kWrongResult), 30);
  EXPECT_THAT(quarantine_reasons(simulation), IsEmpty());
}

TEST(Blame, AKernelThatFailsAtRandomStillEnds) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Random luck(seed);
    Simulation simulation{[&](const Config& config, const wire::Task& task) {
                            return luck.below(2) == 0 ? failure(Status::kWrongResult, "a race")
                                                      : rugged(config, task);
                          },
                          1 + seed % 4, seed};
    EXPECT_EQ(simulation.run(as_order(submission(grid_problem(), "random", 60))).trials.size(), 60) << seed;
  }
}

}  // namespace
}  // namespace tunefarm::test
