// What the coordinator keeps of a finalist's check, and what it says that a winner was checked against.
#include "coordinator/run/job.h"
#include "db/measurements.h"
#include "tests/support/made_up.h"

namespace tunefarm::test {
namespace {

// A lab in which A=0 takes 1 ms, and whose checks leave `record`.
class RunAssurance : public testing::Test {
 protected:
  static Problem problem_with(const std::string& from, const std::string& to, Files files = {}) {
    files["scale.toml"] = replaced(replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = [0, 1]"), from, to);
    return load_scale(files);
  }
  static Problem problem_of_files(float second_value) {
    const std::string toml = kScaleToml.substr(0, kScaleToml.find("[verify]")) +
                             "[verify]\nexpected.out = \"x.npy\"\nsecond_inputs.x = \"x2.npy\"\n"
                             "second_expected.out = \"x.npy\"\n";
    return load_scale({{"scale.toml", replaced(replaced(replaced(toml, "[16, 32, 64]", "[16]\nA = [0, 1]"),
                                                        "n = 4096", "n = 3"),
                                               "\"read\"", "\"read\", file = \"x.npy\"")},
                       {"x.npy", npy<float>("<f4", "(3,)", {2.5, NAN, -4})},
                       {"x2.npy", npy<float>("<f4", "(3,)", {second_value, 0, 0})}});
  }

  Profile tune(const Problem& problem, uint64_t seed = 1) {
    lab.run(submission(problem, "exhaustive", 100, seed));
    return lab.store.profiles_of("scale").at(0);
  }

  CheckRecord record{.coverage = {.condition = "True"}, .other_inputs = {"redrawn", "zeros"}};
  size_t checks = 0;
  Simulation lab{[this](const Config& config, const wire::Task& task) {
    Outcome outcome = timed(1 + static_cast<double>(a_of(config)));
    if (task.kind() == wire::Task::CHECK) outcome.check = record;
    if (task.kind() == wire::Task::CHECK) ++checks;
    return outcome;
  }};
};

TEST_F(RunAssurance, TheProfileAndTheReportSayTheSame) {
  const Problem problem = line_problem();
  const Profile profile = tune(problem);
  const Assurance& assurance = profile.assurance.value();
  EXPECT_TRUE(profile.verified);
  EXPECT_EQ(assurance.reference, Assurance::Reference::kIndependent);
  EXPECT_THAT(assurance.inputs, ElementsAre(testing::Pair("x", "[-1, 1)")));
  EXPECT_EQ(assurance.check.value().other_inputs, record.other_inputs);
  EXPECT_EQ(assurance.doubt, std::nullopt);
  EXPECT_EQ(to_wire(read_report(lab.store, lab.last.runs(0), &problem).assurance.value()).SerializeAsString(),
            to_wire(assurance).SerializeAsString());
  EXPECT_FALSE(lab.store.runs_of("scale").at(0).has_wrong_result());
}

TEST_F(RunAssurance, NamesEachKindOfContents) {
  const auto contents_with = [&](const std::string& fill) {
    return tune(problem_with("\"read\"", "\"read\", fill = " + fill)).assurance.value().inputs.at("x");
  };
  EXPECT_EQ(contents_with("0.5"), "all 0.5");
  EXPECT_EQ(contents_with("\"permutation\""), "a permutation");
  EXPECT_EQ(contents_with("{ random = [0.1, \"n\"] }"), "[0.1, 4096)");

  const Assurance of_files = tune(problem_of_files(1)).assurance.value();
  EXPECT_EQ(of_files.inputs.at("x"), "x.npy, from -4 to 2.5");
  EXPECT_EQ(of_files.reference, Assurance::Reference::kFiles);
}

TEST_F(RunAssurance, AFailureAtADerivedSizeMarksTheRunAndStillWins) {
  record.coverage = {.condition = "n % 4 == 0", .failed = {{{"n", 3}}}};
  EXPECT_EQ(tune(line_problem()).assurance.value().check.value().coverage, record.coverage);
  EXPECT_TRUE(lab.store.runs_of("scale").at(0).has_wrong_result());
}

TEST_F(RunAssurance, ACheckIsReusedOnlyUnderTheSameRulesFilesAndDeclaredWork) {
  const auto checks_of = [&](const Problem& problem, uint64_t seed = 1) {
    checks = 0;
    tune(problem, seed);
    return checks;
  };
  EXPECT_EQ(checks_of(problem_with("", "")), 2);
  EXPECT_EQ(checks_of(problem_with("", ""), 2), 0);
  EXPECT_EQ(checks_of(problem_with("\"read\"", "\"read\", fill = { random = [-1, 1] }")), 2);
  EXPECT_EQ(checks_of(problem_with("constraints", "bytes = \"8 * n\"\nconstraints")), 2);
  EXPECT_EQ(checks_of(problem_of_files(1)), 2);
  EXPECT_EQ(checks_of(problem_of_files(2)), 2);
  EXPECT_EQ(lab.measured, 4) << "the trials themselves are reused";
}

TEST_F(RunAssurance, ATimeBelowTheFloorIsNotVerifiedAnywhere) {
  ASSERT_TRUE(tune(problem_with("", "")).verified);
  record.floor = {1.5, "`bytes` at the 384 GB/s that its caches allow"};
  const Profile profile = tune(problem_with("constraints", "bytes = \"8 * n\"\nconstraints"));
  EXPECT_FALSE(profile.verified);
  EXPECT_THAT(profile.assurance.value().doubt.value(),
              AllOf(HasSubstr("takes 1 ms"), HasSubstr("at least 1.5 ms"), HasSubstr("384 GB/s"),
                    HasSubstr("`flops`"), HasSubstr("inputs")));
  const Measurements measured = read_measurements(lab.store, lab.store.runs_of("scale")).at(0);
  EXPECT_FALSE(measured.verified);
  EXPECT_EQ(measured.entries.at(0).time_ms, 1.5);

  record.floor->time_ms = 0.5;
  EXPECT_TRUE(tune(problem_with("constraints", "bytes = \"2 * n\"\nconstraints")).verified);
}

TEST_F(RunAssurance, OneImpossibleTimeDoesNotDecideAPortfolio) {
  lab.device = [](const Config& config, const wire::Task& task) {
    const bool cheats = a_of(config) == 1 && sizes_from(task.sizes(0)).at("n") == 64;
    Outcome outcome = timed(cheats ? 1e-6 : 1 + static_cast<double>(a_of(config)));
    if (task.kind() == wire::Task::CHECK) outcome.check = {.floor = TimeFloor{0.1, "`bytes`"}};
    return outcome;
  };
  auto submit = submission(line_problem({16, 64, 256}, "", "range(2)"), "exhaustive", 100);
  submit.mutable_dispatch()->set_max_variants(1);
  EXPECT_THAT(lab.run(submit).notes, testing::Contains(HasSubstr("the device cannot reach")));
  const Portfolio portfolio = lab.store.portfolios_of("scale").at(0);
  EXPECT_EQ(a_of(portfolio.variants.at(0)), 0);
  EXPECT_EQ(portfolio.sizes.size(), 2);
}

TEST_F(RunAssurance, AWorkersRecordsAreCutWithoutClaimingMore) {
  const std::string huge(1 << 20, 'n');
  Outcome sent{.check = CheckRecord{{huge, std::vector<Sizes>(9999, {{"n", 1}}), {{{huge, 1}}}},
                                    {huge},
                                    TimeFloor{1, huge}},
               .sanitizing = Sanitizing{true, huge},
               .hazard = Hazard::kRace,
               .wrong_elements = std::vector<WrongElement>(9999)};
  const auto kept_of = [](const Outcome& outcome) {
    wire::Answer answer;
    *answer.add_outcomes() = to_wire(outcome);
    return read_answer({.kind = JobKind::kCheck, .trials = {0}}, answer).outcomes.at(0);
  };
  const Outcome kept = kept_of(sent);
  EXPECT_LT(to_wire(kept).ByteSizeLong(), 8 << 10);
  EXPECT_EQ(kept.check.value().coverage.condition, std::nullopt);
  EXPECT_THAT(kept.check.value().coverage.failed, Not(IsEmpty()));
  EXPECT_EQ(kept.hazard, std::nullopt);

  sent.check->coverage.condition = "n >";
  EXPECT_EQ(kept_of(sent).check.value().coverage.condition, std::nullopt);
}

}  // namespace
}  // namespace tunefarm::test
