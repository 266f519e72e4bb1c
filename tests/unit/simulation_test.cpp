// The core's invariants under faults. TUNEFARM_SEEDS=10000 runs more seeds than the usual 200,
// and TUNEFARM_SEED=7 only that one.
#include <fmt/format.h>

#include <numeric>

#include "common/text.h"
#include "tests/support/simulation.h"

namespace tunefarm::test {
namespace {

std::vector<uint64_t> seeds() {
  if (const char* one = std::getenv("TUNEFARM_SEED")) return {parse_number<uint64_t>(one).value()};
  const char* count = std::getenv("TUNEFARM_SEEDS");
  std::vector<uint64_t> all(count != nullptr ? parse_number<size_t>(count).value() : 200);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// Some configurations crash, and some fast ones are wrong: at once, or only at another size.
Outcome treacherous(const Config& config, const wire::Task& task) {
  const uint64_t noise = Hasher().add("trap").add(to_string(config)).seed() % 16;
  if (noise == 0) return failure(Status::kCrash, "signal 11");
  if (noise == 1 || (noise == 2 && task.kind() == wire::Task::CHECK))
    return failure(Status::kWrongResult, "out[0]");
  return noise == 2 ? timed(0.5) : rugged(config, task);
}

Outcome verdict_of_compiler(const Config& config) {
  const Outcome outcome = treacherous(config, {});
  return outcome.status == Status::kCompileError ? outcome : Outcome();
}

Descriptor other_gpu() {
  Descriptor device = small_gpu();
  device.model = "Other GPU";
  return device;
}

void expect_each_acknowledged_result_once(const Simulation& simulation) {
  std::map<int64_t, int> times_logged;
  for (const wire::LogEntry& entry : simulation.store.entries()) {
    if (entry.has_measured()) ++times_logged[entry.measured().outcome().timed_from_us()];
    if (entry.has_retried()) ++times_logged[entry.retried().outcome().timed_from_us()];
  }
  times_logged.erase(0);
  EXPECT_THAT(times_logged, testing::Each(testing::Pair(testing::_, 1)));
  EXPECT_THAT(simulation.acknowledged, Not(IsEmpty()));
  for (const int64_t lease : simulation.acknowledged) EXPECT_TRUE(times_logged.contains(lease));
}

// A trial has a second result only where the first was taken back.
void expect_no_trial_counted_twice(MemoryStore& store, const std::string& run) {
  std::set<uint64_t> standing;
  store.read_log(run, Store::kWholeLog, [&](const wire::LogEntry& entry) {
    EXPECT_TRUE(!entry.has_measured() || standing.insert(entry.measured().trial()).second);
    for (const uint64_t trial : entry.retracted().trials()) standing.erase(trial);
  });
}

TEST(Simulation, AWorkerGetsTheTrialsThatItCompiledAhead) {
  constexpr size_t kTrials = 120;
  Simulation simulation{rugged, 3};
  std::map<std::string, const Simulation::Worker*> promised;
  size_t kept = 0;
  for (Simulation::Worker& worker : simulation.fleet) {
    worker.lookahead = 4;
    worker.distort = [&](const wire::Task& task, wire::Answer&) {
      const auto promise = promised.extract(to_string(config_from(task.configs(0))));
      if (promise && promise.mapped() == &worker) ++kept;
      for (const wire::Settings& config : task.upcoming())
        EXPECT_EQ(promised.emplace(to_string(config_from(config)), &worker).first->second, &worker);
    };
  }
  const auto submit = submission(grid_problem(), "random", kTrials);
  EXPECT_EQ(trial_list(simulation.run(submit)), trial_list(Simulation{rugged}.run(submit)));
  EXPECT_GE(kept, kTrials - 3 - 8) << "all but each one's first, and the last few";
  EXPECT_THAT(promised, IsEmpty()) << "nothing past the budget";
}

TEST(Simulation, CompilingAheadDoesNotStretchATimeBudget) {
  auto submit = submission(grid_problem(), "random", 1000);
  submit.mutable_budget()->set_seconds(1);
  const auto trials_with = [&](uint32_t lookahead) {
    Simulation simulation{rugged, 3};
    for (Simulation::Worker& worker : simulation.fleet) worker.lookahead = lookahead;
    return simulation.run(submit).trials.size();
  };
  EXPECT_LE(trials_with(64), trials_with(0) + 6);
}

TEST(Simulation, FaultsLoseNothingCountNothingTwiceAndChangeNoTrial) {
  constexpr uint64_t kTrials = 30;
  const Problem problem = grid_problem();
  const std::vector<std::string> strategies = strategy_names();
  std::map<std::string, size_t> faults;
  for (const uint64_t seed : seeds()) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random choice(seed);
    auto submit = submission(problem, strategies[seed % strategies.size()], kTrials, seed);
    const bool compiles_slowly = choice.below(2) == 0;
    Simulation alone{treacherous};
    if (compiles_slowly) alone.compiling.milliseconds = uneven_compile_ms;
    const RunReport calm = alone.run(submit);
    ASSERT_EQ(calm.trials.size(), kTrials);

    Simulation simulation{treacherous, 1 + choice.below(6), seed, 0.2 * choice.unit()};
    for (uint64_t others = choice.below(3); others > 0; --others) simulation.fleet.push_back({other_gpu()});
    simulation.compiling.milliseconds = alone.compiling.milliseconds;
    simulation.compiling.verdict = verdict_of_compiler;
    for (Simulation::Worker& worker : simulation.fleet)
      worker.compilers.count = static_cast<uint32_t>(choice.below(2) * choice.below(9));
    if (simulation.fleet.back().device.model == other_gpu().model)
      *submit.mutable_search()->add_devices() = to_wire(other_gpu());
    simulation.run(choice.below(4) == 0 ? submit : as_order(submit));
    for (const wire::Progress::Run& run : simulation.last.runs()) {
      const RunReport report = read_report(simulation.store, run);
      EXPECT_EQ(trial_list(report), trial_list(calm));
      EXPECT_EQ(winner_of(report), winner_of(calm));
      EXPECT_EQ(run.done(), kTrials);
      EXPECT_EQ(simulation.store.find_profile("scale", problem.source_hash, report.device, report.sizes)
                    .value()
                    .config,
                winner_of(calm));
      expect_no_trial_counted_twice(simulation.store, run.id());
    }
    expect_each_acknowledged_result_once(simulation);
    for (const auto& [fault, count] : simulation.faults) faults[fault] += count;
  }
  EXPECT_EQ(faults.size(), 8);
  for (const auto& [fault, count] : faults) fmt::print("{}: {}\n", fault, count);
}

// Each size has other times. One run of the campaign is calm, and has one worker without compilers.
TEST(Simulation, ASearchOverSeveralSizesHasTheSameTrialsOnAnyFleet) {
  const Problem problem = grid_problem_at({64, 128, 256});
  const auto device = [](const Config& config, const wire::Task& task) {
    Outcome outcome = treacherous(config, task);
    const auto noise = static_cast<double>(
        Hasher().add(to_string(config)).add(task.sizes(0).SerializeAsString()).seed() % 100);
    return outcome.ok() ? timed(outcome.timing->time_ms * (1 + noise / 200)) : outcome;
  };
  const auto trials_of = [](Simulation& simulation) {
    std::vector<std::vector<std::string>> configs;
    for (const wire::Progress::Run& run : simulation.last.runs()) {
      configs.emplace_back();
      for (const RunReport::Trial& trial : read_report(simulation.store, run).trials)
        configs.back().push_back(to_string(trial.config));
    }
    return configs;
  };

  for (const uint64_t seed : seeds()) {
    if (seed % 4 != 0) continue;
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random choice(seed);
    auto submit = submission(problem, choice.below(3) == 0 ? "genetic" : "auto", 25, seed);
    submit.mutable_dispatch()->set_is_off(true);
    if (choice.below(2) == 0) submit.mutable_search()->clear_window();
    if (choice.below(3) == 0) submit.mutable_budget()->set_patience(8);
    submit.mutable_budget()->set_until_converged(choice.below(4) == 0);
    if (submit.budget().until_converged()) submit.mutable_budget()->set_trials(90);

    Simulation calm{device};
    calm.compiling.milliseconds = uneven_compile_ms;
    calm.run(submit);

    Simulation troubled{device, 1 + choice.below(4), seed, 0.1 * choice.unit()};
    troubled.compiling.milliseconds = uneven_compile_ms;
    troubled.compiling.verdict = verdict_of_compiler;
    for (Simulation::Worker& worker : troubled.fleet)
      worker.compilers.count = static_cast<uint32_t>(choice.below(17));
    troubled.run(as_order(submit));
    EXPECT_EQ(trials_of(troubled), trials_of(calm));
    expect_each_acknowledged_result_once(troubled);
  }
}

using Lie = std::function<void(const wire::Task&, wire::Answer&)>;

Lie failing_with(Status status) {
  return [status](const wire::Task&, wire::Answer& answer) {
    answer.Clear();
    *answer.add_outcomes() = to_wire(failure(status, "a broken device"));
  };
}

Lie timing_by(double factor) {
  return [factor](const wire::Task&, wire::Answer& answer) {
    for (wire::Outcome& outcome : *answer.mutable_outcomes()) {
      if (outcome.has_timing())
        *outcome.mutable_timing() = to_wire(summarize({outcome.timing().time_ms() * factor}));
    }
  };
}

struct Liar {
  const char* name;
  Lie lie;
  // False times are shown up only by a check, so such a worker must stay for it.
  bool may_vanish = true;
  // Of two that never agreed, the faster is believed.
  size_t min_workers = 2;
};

std::vector<Liar> liars() {
  const Lie approving = [](const wire::Task& task, wire::Answer& answer) {
    if (answer.outcomes(0).status() == wire::Outcome::OK) return;
    answer.Clear();
    for (int i = 0; i < task.configs_size(); ++i) *answer.add_outcomes() = to_wire(timed(0.1));
  };
  const Lie blaming_the_problem = [](const wire::Task&, wire::Answer& answer) {
    answer.Clear();
    answer.set_problem_fault("the reference crashes");
  };
  return {{"wrong results", failing_with(Status::kWrongResult)},
          {"crashes", failing_with(Status::kCrash)},
          {"launch errors", failing_with(Status::kLaunchError)},
          {"time-outs", failing_with(Status::kTimeout)},
          {"blames the problem", blaming_the_problem},
          {"approves of all", approving},
          {"slow", timing_by(10), false},
          {"fast", timing_by(0.01), false, 3}};
}

std::string story_of(const Simulation& simulation) {
  std::string story;
  for (const wire::LogEntry& entry : simulation.store.entries()) {
    const auto add = [&](const char* what, const auto& event) {
      story += fmt::format("{} {} {}: status {}, {} ms\n", event.outcome().worker(), what, event.trial(),
                           static_cast<int>(event.outcome().status()), event.outcome().timing().time_ms());
    };
    if (entry.has_measured()) add("measured", entry.measured());
    if (entry.has_checked()) add("checked", entry.checked());
    if (entry.has_retried()) add("doubted", entry.retried());
    if (entry.has_raced()) story += entry.raced().worker() + " raced\n";
    if (entry.has_health_checked()) story += entry.health_checked() + " passed\n";
    if (entry.has_retracted())
      story += fmt::format("{} retracted: {}\n", entry.retracted().worker(), entry.retracted().quarantine());
  }
  return story;
}

TEST(Simulation, AWorkerThatStartsToReportWronglyDoesNotChangeTheWinner) {
  const auto submit = as_order(submission(grid_problem("range(5, 9)"), "exhaustive", 1000));
  const Config truth = winner_of(Simulation{treacherous}.run(submit));
  const std::vector<Liar> kinds = liars();
  size_t lies = 0;
  std::vector<uint64_t> all = seeds();
  // In these, a fast liar gives the first times, and sound workers are in quarantine for a while.
  all.insert(all.end(), {759, 1431, 1511, 1599, 5487, 7319, 7551, 7807});
  for (const uint64_t seed : all) {
    const Liar& liar = kinds[seed % kinds.size()];
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, liar.name));
    Random choice(seed);
    Simulation simulation{treacherous, liar.min_workers + choice.below(3), seed,
                          choice.below(2) == 0 ? 0 : 0.1 * choice.unit()};
    simulation.fleet[0].is_mortal = liar.may_vanish;
    simulation.fleet[1].is_mortal = false;
    uint64_t honest_tasks = choice.below(48 / simulation.fleet.size() + 4);
    simulation.fleet[0].distort = [&](const wire::Task& task, wire::Answer& answer) {
      if (honest_tasks > 0) return void(--honest_tasks);
      liar.lie(task, answer);
      ++lies;
    };
    EXPECT_NO_THROW({
      const std::string winner = to_string(winner_of(simulation.run(submit)));
      EXPECT_EQ(winner, to_string(truth)) << story_of(simulation);
    });
  }
  EXPECT_GT(lies, seeds().size());
}

}  // namespace
}  // namespace tunefarm::test
