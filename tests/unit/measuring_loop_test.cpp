// The measuring loop against a subject that needs no driver.
#include "worker/runner/measure/measuring_loop.h"

#include <fmt/format.h>

#include "common/wire/convert.h"
#include "problem/inputs.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

// Configuration i takes i + 1 ms. It records each step, and counts the verified runs of each configuration.
class FakeSubject final : public SampledSubject {
 public:
  Traits kind{.is_verified = true, .has_cheap_runs = true};
  std::optional<Problem> problem;
  std::vector<double> first_times_ms;
  std::optional<Outcome> hopeless;
  std::function<void(const Case&, size_t run)> verdict = [](const Case&, size_t) {};
  std::vector<std::string> steps;
  std::map<size_t, size_t> verified;
  size_t checks_of_winner = 0;
  std::set<Inputs> timed_on;

  [[nodiscard]] Traits traits() const override { return kind; }
  [[nodiscard]] std::optional<Target> target() const override {
    return problem ? std::optional(Target{*problem, device_}) : std::nullopt;
  }
  void select(const Case& selected) override { selected_ = selected; }
  [[nodiscard]] uint64_t samples() const override { return samples_; }

  std::optional<Outcome> prepare_trial(std::optional<Cutoff> /*cutoff*/) override { return hopeless; }
  Steadiness begin_timing() override {
    steps.emplace_back("begin timing");
    return {{}, std::nullopt, 0, {[this] { return 1e-3 * static_cast<double>(samples_); }, [](double) {}}};
  }
  FirstSamples first_samples() override { return {first_times_ms, 1}; }
  double sample() override {
    ++samples_;
    return static_cast<double>(selected_.config.value() + 1);
  }
  void complete(Outcome& outcome) override { outcome.compile_ms = 7; }
  void verify_timed_runs() override { verify(1); }

  void check(size_t runs) override {
    steps.push_back(
        fmt::format("{} at {}, {}", runs, to_string(selected_.sizes), to_string(selected_.inputs)));
    verify(runs);
  }
  [[nodiscard]] bool is_large() const override { return selected_.sizes.at("n") > 1000; }

  size_t enter_race() override { return verify(1); }
  RaceSample sample_racer(bool wants_check) override {
    timed_on.insert(selected_.inputs);
    return {{sample()}, verify(wants_check ? 1 : 0)};
  }
  void check_timed_run() override { verify(1); }
  size_t begin_winner_checks(const Timing& /*timing*/) override { return 0; }
  void check_winner() override { checks_of_winner += verify(1); }

 private:
  size_t verify(size_t runs) {
    for (size_t run = 0; run < runs; ++run) verdict(selected_, ++verified[selected_.config.value()]);
    return runs;
  }

  Descriptor device_;
  Case selected_;
  uint64_t samples_ = 0;
};

class MeasuringLoop : public testing::Test {
 protected:
  wire::Answer perform(wire::Task::Kind kind, int configs = 1, const std::vector<int64_t>& sizes = {4096}) {
    task_.set_kind(kind);
    for (int64_t config = 0; config < configs; ++config)
      *task_.add_configs() = to_wire(Config{{"BLOCK", Value(config + 1)}});
    for (const int64_t n : sizes) *task_.add_sizes() = to_wire(Sizes{{"n", n}});
    *task_.mutable_baseline() = to_wire(Config{{"BLOCK", Value(16)}});
    PhaseReporter phases({60, 10}, [](const Phase&) {});
    return perform_task(subject_, task_, phases);
  }

  void fail_where(const std::function<bool(const Case&, size_t)>& is_wrong) {
    subject_.verdict = [is_wrong](const Case& selected, size_t run) {
      if (is_wrong(selected, run)) throw VariantFailure(Status::kWrongResult, "out[0]");
    };
  }

  FakeSubject subject_;
  wire::Task task_;
};

TEST_F(MeasuringLoop, SamplesATrial) {
  const wire::Answer answer = perform(wire::Task::MEASURE);
  const Outcome outcome = from_wire(answer.outcomes().at(0));
  EXPECT_EQ(outcome.timing.value().time_ms, 1);
  EXPECT_EQ(outcome.compile_ms, 7);
  EXPECT_EQ(outcome.timed.value().from_us, 1);
  EXPECT_GT(answer.effort().samples(), 1);
}

TEST_F(MeasuringLoop, FailsATrialWhoseTimedRunsAreWrong) {
  fail_where([](const Case&, size_t) { return true; });
  const wire::Answer answer = perform(wire::Task::MEASURE);
  ASSERT_EQ(answer.outcomes_size(), 1);
  EXPECT_EQ(answer.outcomes(0).status(), wire::Outcome::WRONG_RESULT);
}

TEST_F(MeasuringLoop, TakesNoMoreSamplesWhereTheFirstRunGaveEnough) {
  subject_.first_times_ms = {5, 5, 5};
  const wire::Answer answer = perform(wire::Task::MEASURE);
  EXPECT_EQ(answer.outcomes().at(0).timing().time_ms(), 5);
  EXPECT_EQ(answer.effort().samples(), 0);
}

TEST_F(MeasuringLoop, DoesNotTakeTheDeviceForAHopelessTrial) {
  subject_.hopeless = Outcome{.timing = summarize({900})};
  EXPECT_EQ(perform(wire::Task::MEASURE).outcomes().at(0).timing().time_ms(), 900);
  EXPECT_THAT(subject_.steps, IsEmpty());
}

TEST_F(MeasuringLoop, ChecksOtherInputsAtTheTunedSizeAndAtSmallOnes) {
  subject_.problem = load_scale();
  perform(wire::Task::CHECK, 1, {4096, 77, 2000});
  EXPECT_THAT(subject_.steps, ElementsAre("3 at n=4096, usual", "1 at n=4096, redrawn", "3 at n=77, usual",
                                          "2 at n=77, redrawn", "3 at n=2000, usual"));
}

TEST_F(MeasuringLoop, ChecksOnceWhereRunsAreCostly) {
  subject_.problem = load_scale();
  subject_.kind.has_cheap_runs = false;
  perform(wire::Task::CHECK, 1, {4096, 2000});
  EXPECT_THAT(subject_.steps,
              ElementsAre("1 at n=4096, usual", "1 at n=4096, redrawn", "1 at n=2000, usual"));
}

TEST_F(MeasuringLoop, SaysAtWhichSizeAndInputsACheckFailed) {
  subject_.problem = load_scale();
  fail_where([](const Case& selected, size_t) {
    return selected.inputs == Inputs::kRedrawn && selected.sizes.at("n") == 77;
  });
  EXPECT_EQ(perform(wire::Task::CHECK, 1, {4096, 77}).outcomes().at(0).evidence(),
            "at n=77: with other random inputs: out[0]");
}

TEST_F(MeasuringLoop, VerifiesARacesWinnerTwentyTimes) {
  subject_.kind.has_cheap_runs = false;
  EXPECT_THAT(perform(wire::Task::RACE, 3).order(), ElementsAre(0, 1, 2));
  EXPECT_EQ(subject_.verified[0], 20);
  EXPECT_LE(subject_.verified[1], 12);
}

TEST_F(MeasuringLoop, FailsAWinnerThatIsWrongOnlyInItsLastCheck) {
  subject_.kind.has_cheap_runs = false;
  fail_where([](const Case&, size_t run) { return run == 20; });
  const wire::Answer answer = perform(wire::Task::RACE, 3);
  ASSERT_EQ(answer.outcomes_size(), 1);
  EXPECT_EQ(answer.outcomes(0).status(), wire::Outcome::WRONG_RESULT);
}

TEST_F(MeasuringLoop, VerifiesACheapWinnerTwentyTimesInARowHoweverShortItsRace) {
  task_.set_contest_s(0);
  perform(wire::Task::RACE, 3);
  EXPECT_GE(subject_.checks_of_winner, 20);
}

TEST_F(MeasuringLoop, TimesRacersOnFreshInputsAndVerifiesThemOnTheUsualOnes) {
  subject_.problem = load_scale();
  subject_.kind.is_timed_on_fresh_inputs = true;
  fail_where([](const Case& selected, size_t) { return selected.inputs != Inputs::kUsual; });
  EXPECT_THAT(perform(wire::Task::RACE, 3).order(), ElementsAre(0, 1, 2));
  EXPECT_THAT(subject_.timed_on, ElementsAre(Inputs::kFresh));
  EXPECT_GT(subject_.verified[2], 2);
}

TEST_F(MeasuringLoop, NamesTheRacerThatFailed) {
  fail_where([](const Case& selected, size_t run) { return selected.config == 2 && run == 2; });
  EXPECT_EQ(perform(wire::Task::RACE, 3).failed_config(), 2);
}

TEST_F(MeasuringLoop, VerifiesNoTurnOfAQualifyingRound) {
  task_.set_places(2);
  perform(wire::Task::RACE, 3);
  EXPECT_THAT(subject_.verified, testing::Each(testing::Pair(testing::_, 1)));
}

TEST_F(MeasuringLoop, BlamesTheMachineForALackOfMemory) {
  subject_.verdict = [](const Case&, size_t) { throw std::bad_alloc(); };
  const wire::Answer answer = perform(wire::Task::MEASURE);
  EXPECT_EQ(answer.outcomes().at(0).status(), wire::Outcome::OVER_LIMITS);
  EXPECT_TRUE(answer.machine_bound());
}

// Configuration i takes exactly i + 1 ms, unless it is the wrong one.
class FakeExactSubject final : public ExactSubject {
 public:
  std::optional<size_t> wrong;
  std::vector<size_t> evaluated;

  void select(const Case& selected) override { config_ = selected.config.value(); }
  Outcome evaluate() override {
    evaluated.push_back(config_);
    if (config_ == wrong) return failure(Status::kWrongResult, "out[0]");
    return {.timing = summarize({static_cast<double>(config_ + 1)})};
  }

  wire::Answer race_of_three() {
    wire::Task task;
    task.set_kind(wire::Task::RACE);
    task.add_sizes();
    for (int config = 0; config < 3; ++config) task.add_configs();
    PhaseReporter phases({60, 10}, [](const Phase&) {});
    return perform_task(*this, task, phases);
  }

 private:
  size_t config_ = 0;
};

TEST(ExactSubjects, AreEvaluatedOnceInARace) {
  FakeExactSubject subject;
  const wire::Answer answer = subject.race_of_three();
  EXPECT_THAT(subject.evaluated, ElementsAre(0, 1, 2));
  EXPECT_EQ(answer.outcomes().at(2).timing().time_ms(), 3);
  EXPECT_THAT(answer.order(), IsEmpty());
}

TEST(ExactSubjects, AnswerOnlyWithTheRacerThatFailed) {
  FakeExactSubject subject;
  subject.wrong = 1;
  const wire::Answer answer = subject.race_of_three();
  ASSERT_EQ(answer.outcomes_size(), 1);
  EXPECT_EQ(answer.outcomes(0).evidence(), "out[0]");
  EXPECT_EQ(answer.failed_config(), 1);
}

}  // namespace
}  // namespace tunefarm::test
