// Answers at sizes that were not tuned, hazards, and what an answer says that it was checked against.
#include <fmt/format.h>

#include "choice/bundle.h"
#include "choice/pinning.h"
#include "db/measurements.h"
#include "tests/support/made_up.h"
#include "views/answer.h"
#include "views/campaign_results.h"
#include "views/listing.h"

namespace tunefarm::test {
namespace {

class OtherSizes : public testing::Test {
 protected:
  using Coverages = std::map<int64_t, SizeCoverage>;  // by the value of A

  static SizeCoverage right_everywhere() { return {"True", {{{"n", 1}}, {{"n", 1003}}}, {}}; }
  static SizeCoverage skips_tail() {
    return {"n >= 4 and n % 4 == 0", {{{"n", 4}}, {{"n", 6}}}, {{{"n", 1003}}}};
  }

  // A finalist that is not in `coverages` skips its tail.
  void tune(const std::vector<double>& times_ms, const Coverages& coverages,
            const Problem& problem = line_problem()) {
    lab_.device = [=](const Config& config, const wire::Task& task) {
      Outcome outcome = taking(times_ms)(config, task);
      const auto given = coverages.find(a_of(config));
      if (task.kind() == wire::Task::CHECK && outcome.ok())
        outcome.check = {given != coverages.end() ? given->second : skips_tail(), {"zeros"}};
      return outcome;
    };
    lab_.run(on_device(one_, submission(problem, "exhaustive", times_ms.size())));
    catalog_ = catalog_in(lab_.store);
  }

  Choice choice_at(int64_t n, const Descriptor& device) const {
    return choose(catalog_, {.device = device, .size_changes = {{"n", n}}, .prefers_portfolio = true});
  }
  // Returns the value of A, with a question mark if it is not verified; or a dash if there is no answer.
  std::string at(int64_t n, const std::optional<Descriptor>& device = {}) const {
    const std::optional<Answer> answer = choice_at(n, device.value_or(one_)).answer;
    return answer ? std::to_string(a_of(answer->config)) + (answer->verified ? "" : "?") : "-";
  }

  static Config with_a(int a) { return {{"BLOCK", Value(16)}, {"A", Value(a)}}; }
  // Stores that a simulated device has found the configuration wrong.
  void find_in_simulation(int a, std::optional<Hazard> hazard) {
    Measurements found = catalog_.measurements.at(0);
    found.device.backend = kSimBackend;
    found.measured_at -= 100;
    found.entries = {{.config = with_a(a), .status = Status::kWrongResult, .hazard = hazard}};
    Batch batch;
    add_measurements(batch, "scale", found);
    lab_.store.commit(batch);
    catalog_ = catalog_in(lab_.store);
  }

  Simulation lab_{rugged};
  Catalog catalog_;
  const Descriptor one_ = gpu("nvidia", "ampere", "One");
  const Descriptor kin_ = gpu("nvidia", "ampere", "Kin");
  const Descriptor stranger_ = gpu("nobody", "unknown", "Stranger");
};

TEST_F(OtherSizes, AWinnerThatFailedElsewhereRunsOnlyWhereItsConditionHoldsOrItPassed) {
  tune({9, 1, 2}, {{0, right_everywhere()}, {2, right_everywhere()}});
  for (const Descriptor& device : {one_, kin_}) {
    for (const int64_t n : {4096, 2000, 77, 6}) EXPECT_EQ(at(n, device), "1") << n;
    for (const int64_t n : {1003, 5001, 10, 0}) EXPECT_EQ(at(n, device), "2") << n;
  }
  EXPECT_THAT(steps_table(choice_at(5001, one_)), HasSubstr("it failed at n=1003"));
}

TEST_F(OtherSizes, TheDefaultAnswersBeforeAnythingThatWasNeverAFinalist) {
  tune({90, 1, 2, 3, 4, 5, 6, 7}, {{0, right_everywhere()}});
  for (const Descriptor& device : {one_, kin_, stranger_}) EXPECT_EQ(at(1001, device), "0");

  // Nor does the leader of an unfinished search at a nearer size displace it.
  Profile& leader = catalog_.profiles.emplace_back(Profile(catalog_.profiles.at(0)));
  leader.sizes = {{"n", 1000}};
  leader.checked_sizes = {leader.sizes};
  leader.config = with_a(7);
  leader.is_finished = false;
  leader.runners_up.clear();
  leader.assurance.reset();
  EXPECT_EQ(at(1000), "7");
  EXPECT_EQ(at(1001), "0");
}

TEST_F(OtherSizes, WhereAllHaveFailedThereIsNoAnswerAndTheSizesAreNamed) {
  tune({90, 1, 2, 3, 4, 5, 6, 7}, {});
  EXPECT_EQ(at(2000), "1");
  for (const Descriptor& device : {one_, kin_, stranger_}) {
    EXPECT_EQ(at(1001, device), "-");
    EXPECT_THAT(no_answer_text(catalog_, choice_at(1001, device), {}),
                HasSubstr("all that were have failed, at n=1003"));
  }
}

TEST_F(OtherSizes, ADefaultThatWasTooSlowToBeCheckedIsTheLastResort) {
  tune({900, 1, 2, 3, 4, 5, 6, 7}, {});
  EXPECT_EQ(at(1001), "0?");
}

TEST_F(OtherSizes, WithoutAFailureAnUncoveredSizeIsAnsweredButNotVerified) {
  int tolerance = 0;  // each round has another, so that it is checked anew
  for (const char* condition : {"n % 8 == 0", "n %", "q > 0", "n // 0"}) {
    tune({9, 1}, {{1, {condition, {{{"n", 9}}}, {}}}},
         line_problem({}, fmt::format("[verify.tolerance]\nout = {{ atol = 0.00{} }}\n", ++tolerance)));
    for (const int64_t n : {4096, 77, 9}) EXPECT_EQ(at(n), "1") << condition;
    EXPECT_EQ(at(1001), "1?") << condition;
    EXPECT_EQ(at(1000), condition == std::string("n % 8 == 0") ? "1" : "1?");
    EXPECT_THAT(caveat_for(choice_at(1001, one_)).value(), HasSubstr("not checked at this size"));
  }
}

TEST_F(OtherSizes, AFailureWithAnUnreadableConditionLeavesOnlyTheSizesThatPassed) {
  tune({9, 1}, {{0, right_everywhere()}, {1, {"n) or (True", {{{"n", 9}}}, {{{"n", 5}}}}}});
  for (const int64_t n : {4096, 77, 9}) EXPECT_EQ(at(n), "1");
  for (const int64_t n : {2048, 5}) EXPECT_EQ(at(n), "0");
}

TEST_F(OtherSizes, ResultsWithoutDerivedSizesAreVerifiedAsFarAsTheProblemsOwnSizesGo) {
  lab_.device = taking({9, 1});
  lab_.run(on_device(one_, submission(scale_with("[16, 32, 64]", "[16]\nA = [0, 1]"), "exhaustive", 2)));
  catalog_ = catalog_in(lab_.store);
  for (const int64_t n : {4096, 77, 1001, 1002}) EXPECT_EQ(at(n), "1");
  EXPECT_EQ(at(76), "1?");
}

TEST_F(OtherSizes, PinsAndPortfoliosObeyToo) {
  tune({9, 1, 2}, {{0, right_everywhere()}, {2, right_everywhere()}}, line_problem({512, 4096}));
  ASSERT_TRUE(choice_at(2000, one_).answer.value().branch);
  EXPECT_EQ(at(2000), "1");
  EXPECT_EQ(at(2001), "2");

  const Question odd{.device = one_, .size_changes = {{"n", 2001}}};
  EXPECT_THAT(error_of([&] {
                make_pin(catalog_, odd, {{"A", Value(1)}}, false);
              }),
              HasSubstr("cannot be pinned: it failed at n=1003"));
  catalog_.pins.push_back(make_pin(catalog_, odd, {{"A", Value(1)}}, true));
  EXPECT_TRUE(choice_at(2000, one_).answer.value().is_pinned);
  EXPECT_TRUE(choice_at(2001, one_).passes_over_pin);
  EXPECT_EQ(at(2001), "2");
}

TEST_F(OtherSizes, AFailureOutlastsAChangeOfToleranceUntilItIsCheckedAnew) {
  tune({9, 1}, {{0, right_everywhere()}});
  const Problem changed = line_problem({}, "[verify.tolerance]\nout = { atol = 0.01 }\n");
  catalog_ = catalog_in(lab_.store, std::make_shared<const Problem>(changed));
  EXPECT_EQ(a_of(choice_at(1001, one_).answer.value().config), 0);
  tune({9, 1}, {{1, right_everywhere()}}, changed);
  EXPECT_EQ(at(1001), "1");
}

TEST_F(OtherSizes, BundlesAndSummariesKeepFailuresAndHazards) {
  tune({9, 2, 3, 1}, {{0, right_everywhere()}, {2, right_everywhere()}, {3, right_everywhere()}});
  find_in_simulation(3, Hazard::kRace);
  catalog_.profiles.at(0).assurance = {Assurance::Reference::kFiles,
                                       {{"x", "[0, 1)"}},
                                       CheckRecord{right_everywhere(), {"zeros"}, TimeFloor{2, "`bytes`"}},
                                       Sanitizing{true, "Oclgrind"}};
  const std::string bundle = write_bundle({catalog_});
  catalog_ = read_bundle(bundle, "b.json").at(0);
  EXPECT_EQ(write_bundle({catalog_}), bundle);
  EXPECT_EQ(catalog_.profiles.at(0).assurance.value().check.value().floor.value().limit, "`bytes`");

  MemoryStore other;
  Batch batch;
  for (const Measurements& measured : catalog_.measurements) add_measurements(batch, "scale", measured);
  other.commit(batch);
  EXPECT_TRUE(std::ranges::all_of(other.runs_of("scale"), may_have_wrong_result));
  catalog_.measurements = read_measurements(other, other.runs_of("scale"));
  EXPECT_EQ(at(2000), "1");
  EXPECT_EQ(at(2001), "2");

  EXPECT_THAT(error_of([&] { read_bundle(replaced(bundle, R"("race")", R"("rase")"), "b.json"); }),
              AllOf(HasSubstr("b.json"), HasSubstr("hazards[0].hazard"), HasSubstr("race")));
  EXPECT_THAT(error_of([&] {
                read_bundle(replaced(bundle, R"("checks":[{"row":)", R"("checks":[{"row":9)"), "b.json");
              }),
              HasSubstr("checks[0].row"));
}

TEST_F(OtherSizes, ASanitizersPassIsNoCheckAndAFailureOnEitherOfTwoDevicesStands) {
  tune({9, 1}, {{0, right_everywhere()}, {1, right_everywhere()}});
  Measurements measured = catalog_.measurements.at(0);
  measured.entries = {{with_a(5), Status::kOk, 1}};
  Batch batch;
  const std::string run = add_measurements(batch, "scale", measured);
  const auto log_pass = [&](const std::optional<SizeCoverage>& coverage) {
    wire::LogEntry::Checked& checked =
        *batch.log.emplace_back(run, wire::LogEntry()).second.mutable_checked();
    Outcome outcome;
    if (coverage) outcome.check = CheckRecord{*coverage};
    *checked.mutable_outcome() = to_wire(outcome);
    checked.set_is_sanitizing(!coverage);
    MemoryStore store;
    store.commit(batch);
    return read_measurements(store, store.runs_of("scale")).at(0).entries.at(0);
  };
  EXPECT_FALSE(log_pass(std::nullopt).is_checked);
  log_pass(skips_tail());
  log_pass(right_everywhere());
  const Measurements::Entry entry = log_pass(std::nullopt);
  ASSERT_TRUE(entry.has_failed_sizes());
  EXPECT_EQ(entry.check->coverage, (SizeCoverage{skips_tail().condition, {{{"n", 1}}}, skips_tail().failed}));
}

TEST_F(OtherSizes, OnlyAHazardOfASimulatedDeviceCountsForHardware) {
  tune({9, 1, 2}, {});
  find_in_simulation(2, std::nullopt);
  find_in_simulation(1, Hazard::kRace);
  for (const Descriptor& device : {one_, kin_}) EXPECT_EQ(at(4096, device), "2");
  EXPECT_THAT(steps_table(choice_at(4096, one_)), HasSubstr("wrong result (race)"));

  // A later campaign on hardware passes it in every check, and still does not let it win.
  tune({9, 1, 2}, {}, line_problem({512}));
  const auto at_512 = lab_.store.find_profile("scale", catalog_.source_hash, one_, {{"n", 512}});
  EXPECT_EQ(a_of(at_512.value().config), 2);

  const auto tune_with = [&](const std::string& from, const std::string& to) {
    const std::string toml = replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = \"range(8)\"");
    tune({9, 1, 2}, {}, load_scale({{"scale.toml", replaced(toml, from, to)}}));
    return at(4096);
  };
  EXPECT_EQ(tune_with("[verify]", "[verify]\nallow = ['uninitialized']"), "2");
  EXPECT_EQ(tune_with("[verify]", "[verify]\nallow = ['race']"), "1");
  EXPECT_EQ(tune_with("constraints = []", "options = ['-DATOMIC']"), "1");
}

TEST_F(OtherSizes, EveryAnswerSaysWhatItWasCheckedAgainst) {
  tune({9, 1}, {{0, right_everywhere()}});
  catalog_.profiles.at(0).assurance = {Assurance::Reference::kSameKernel,
                                       {{"x", "[-1, 1)"}},
                                       CheckRecord{skips_tail(), {"zeros"}},
                                       Sanitizing{true, "Oclgrind at n=64"}};
  EXPECT_THAT(
      answer_text(catalog_, choice_at(4096, one_), false),
      AllOf(HasSubstr("against a variant of the same kernel, on x: [-1, 1), and on other inputs (zeros)"),
            HasSubstr("Passed at n=4096; n=77; n=4; n=6. FAILED at n=1003"),
            HasSubstr("Sanitized by Oclgrind at n=64")));

  // The runner-up has the same reference, but its own sizes, and was not sanitized.
  const Json checked = answer_json(catalog_, choice_at(1001, one_), false)["checked"];
  EXPECT_EQ(checked["reference"], "same_kernel");
  EXPECT_EQ(checked["failed_sizes"], Json::array());
  EXPECT_EQ(checked["sizes"], Json::parse(R"([{"n": 4096}, {"n": 77}])"));
  EXPECT_EQ(checked["sanitizer"], nullptr);
}

TEST_F(OtherSizes, ATimeInDoubtOrFarAboveTheRooflineIsNoAchievement) {
  const Problem problem = scale_with("constraints = []", "bytes = '8 * n'");
  lab_.device = [](const Config&, const wire::Task&) { return timed(1); };
  app::CampaignResults results{.problem = problem};
  results.runs.push_back({lab_.run(submission(problem, "exhaustive", 2)), app::Roofline{0.5, true, 20}});
  app::CampaignResults::Run& run = results.runs[0];
  EXPECT_THAT(results_text(results), AllOf(HasSubstr("reaches 50%"), HasSubstr("GB/s  ")));

  run.roofline->time_ms = 40;
  EXPECT_THAT(results_text(results), AllOf(Not(HasSubstr("reaches")), HasSubstr("check `bytes`")));
  EXPECT_FALSE(results_json(results)["results"][0]["best"].contains("roofline"));

  run.report.assurance = {.reference = Assurance::Reference::kIndependent, .doubt = "it is too fast"};
  EXPECT_THAT(results_text(results),
              AllOf(Not(HasSubstr("GB/s")), HasSubstr("NOT verified: it is too fast")));
  EXPECT_THAT(results_remarks(results).at(0).text, HasSubstr("it is too fast"));
  EXPECT_EQ(results_json(results)["results"][0]["verified"], false);
  EXPECT_FALSE(results_json(results)["results"][0]["best"].contains("gbps"));

  catalog_ = catalog_in(lab_.store);
  Profile& profile = catalog_.profiles.at(0);
  profile.assurance = run.report.assurance;
  profile.verified = false;
  const Choice choice = choice_at(4096, profile.device);
  EXPECT_THAT(answer_text(catalog_, choice, false),
              AllOf(Not(HasSubstr("GB/s")), HasSubstr("NO: it is too fast")));
  EXPECT_FALSE(answer_json(catalog_, choice, false).contains("gbps"));
  EXPECT_FALSE(json_of(Listed{profile}).contains("gbps"));
  EXPECT_THAT(profiles_text({{{profile}}}), HasSubstr("NOT VERIFIED: it is too fast"));
}

}  // namespace
}  // namespace tunefarm::test
