// A search in which most variants agree against the default, which is their reference.
#include "db/datasets.h"
#include "db/measurements.h"
#include "tests/support/made_up.h"

namespace tunefarm::test {
namespace {

// A lab in which each value of A computes one of `outputs`, and a lower A is faster.
class SuspectDefault : public testing::Test {
 protected:
  static Problem own_reference(int64_t default_a, const std::string& values = "range(6)",
                               const ProblemOverrides& overrides = {}) {
    std::string toml = replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = \"" + values + "\"");
    toml = replaced(toml, "source = \"reference.cl\"\nkernel = \"reference\"\narguments = [",
                    "kernel = \"scale\"\narguments = [\"n\", ");
    return load_scale({{"scale.toml", toml + "[default]\nA = " + std::to_string(default_a) + "\n"}},
                      overrides);
  }

  Outcome compute(const Config& config, const wire::Task& task) const {
    const double output = outputs.at(a_of(config));
    if (output == outputs.at(a_of(config_from(task.baseline()))))
      return timed(1 + static_cast<double>(a_of(config)));
    Outcome outcome = failure(Status::kWrongResult, "out[0] differs");
    if (names_elements) outcome.wrong_elements = {{2, 0, 7}, {2, 1, output}};
    return outcome;
  }

  Simulation::Behaviour behaviour() {
    return [this](const Config& config, const wire::Task& task) { return compute(config, task); };
  }

  bool is_suspected(const Problem& problem) {
    return !Simulation{behaviour()}.run(submission(problem, "exhaustive", 100)).error.empty();
  }

  std::vector<double> outputs{2, 4, 4, 4, 4, 4};
  bool names_elements = true;
  Simulation lab{behaviour()};
};

TEST_F(SuspectDefault, EndsTheRunWithNothingStoredAndReadsTheSameEverywhere) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Simulation troubled{behaviour(), 1 + seed % 3, seed, 0.1};
    const auto submit = submission(own_reference(0), "exhaustive", 100);
    const RunReport report = troubled.run(as_order(submit));
    EXPECT_THAT(report.error, AllOf(HasSubstr("default configuration (BLOCK=16 A=0) is the likely mistake"),
                                    HasSubstr("5 of the 6 programs")));
    EXPECT_FALSE(troubled.last.runs(0).has_best_ms());
    const std::vector<wire::Run> runs = troubled.store.runs_of("scale");
    for (const RunReport& each :
         {report, troubled.run(submit), read_stored_report(troubled.store, runs.at(0))}) {
      EXPECT_TRUE(each.finished);
      EXPECT_THAT(each.standings, IsEmpty());
      EXPECT_EQ(each.error, report.error);
    }
    EXPECT_THAT(troubled.store.profiles_of("scale"), IsEmpty());
    EXPECT_THAT(troubled.store.leaders_of("scale"), IsEmpty());
    EXPECT_THAT(read_measurements(troubled.store, runs), IsEmpty());
    EXPECT_EQ(read_trials(troubled.store, "scale", runs).size(), 0);
  }
}

TEST_F(SuspectDefault, NeedsMostOfThePrograms) {
  const std::vector<std::pair<std::vector<double>, bool>> cases{
      {{2, 4, 4.001, 4, 4, 9}, true},    {{2, 2, 4, 4, 4, 4}, true},  {{2, 2, 2, 4, 4, 4}, false},
      {{2, 4, 4, 4, 4.01, 4.01}, false}, {{2, 3, 4, 5, 6, 7}, false}, {{2, NAN, NAN, NAN, NAN, NAN}, false}};
  for (const auto& [each, is_suspect] : cases) {
    outputs = each;
    EXPECT_EQ(is_suspected(own_reference(0)), is_suspect) << testing::PrintToString(each);
  }
}

TEST_F(SuspectDefault, NeedsThreeDistinctProgramsThatNameTheirElementsAndAReferenceOfTheSameCode) {
  EXPECT_TRUE(is_suspected(own_reference(0, "range(4)")));
  EXPECT_FALSE(is_suspected(own_reference(0, "range(3)")));
  EXPECT_FALSE(is_suspected(own_reference(0, "range(3)\"\nUNUSED = \"range(5)")));
  EXPECT_FALSE(is_suspected(line_problem({}, "", "range(6)")));
  names_elements = false;
  EXPECT_FALSE(is_suspected(own_reference(0)));
}

TEST_F(SuspectDefault, AnotherDefaultJudgesEveryVariantAnew) {
  lab.run(submission(own_reference(0), "exhaustive", 100));
  const RunReport mended = lab.run(submission(own_reference(5), "exhaustive", 100));
  EXPECT_EQ(lab.measured, 12);
  EXPECT_EQ(a_of(winner_of(mended)), 1);
  EXPECT_EQ(mended.failures().at(Status::kWrongResult), 1);
  EXPECT_EQ(lab.store.profiles_of("scale").at(0).assurance.value().reference,
            Assurance::Reference::kSameKernel);

  // Nor does going back to the wrong default cost the sound profile.
  EXPECT_THAT(lab.run(submission(own_reference(0), "exhaustive", 100, 2)).standings, IsEmpty());
  EXPECT_EQ(a_of(answer_for(lab.store, {.device = small_gpu()}).config), 1);
}

TEST_F(SuspectDefault, ALargerBudgetMayRaiseOrLiftTheSuspicion) {
  outputs = {2, 4, 4, 4, 2, 2};
  const auto run_with = [&](uint64_t budget) {
    return lab.run(submission(own_reference(0), "exhaustive", budget));
  };
  EXPECT_EQ(a_of(winner_of(run_with(2))), 0);
  EXPECT_THAT(run_with(4).notes, testing::Contains(HasSubstr("the stored profile is withdrawn")));
  EXPECT_THAT(lab.store.profiles_of("scale"), IsEmpty());
  EXPECT_EQ(a_of(winner_of(run_with(6))), 0);
}

TEST_F(SuspectDefault, AtOneSizeLeavesNoPortfolio) {
  lab.device = [this](const Config& config, const wire::Task& task) {
    return sizes_from(task.sizes(0)).at("n") == 16 ? compute(config, task) : timed(1);
  };
  const Problem problem = own_reference(0, "range(6)", {.sizes = {{{"n", 16}}, {{"n", 64}}, {{"n", 256}}}});
  EXPECT_THAT(lab.run(submission(problem, "exhaustive", 100)).error, HasSubstr("likely mistake"));
  EXPECT_THAT(lab.store.portfolios_of("scale"), IsEmpty());
  EXPECT_EQ(lab.store.profiles_of("scale").size(), 2);
}

}  // namespace
}  // namespace tunefarm::test
