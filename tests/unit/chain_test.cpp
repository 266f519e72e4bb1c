#include "choice/pinning.h"
#include "tests/support/made_up.h"

namespace tunefarm::test {
namespace {

class Chain : public testing::Test {
 protected:
  void tune(const Descriptor& device, const std::vector<double>& times_ms,
            const Problem& problem = line_problem()) {
    lab_.device = taking(times_ms);
    lab_.run(on_device(device, submission(problem, "exhaustive", times_ms.size())));
  }
  Answer ask(const Descriptor& device, const Sizes& sizes = {}) {
    return answer_for(lab_.store, {.device = device, .size_changes = sizes});
  }

  Simulation lab_{rugged};
  const Descriptor one_ = gpu("nvidia", "ampere", "One");
  const Descriptor two_ = gpu("nvidia", "ampere", "Two");
  const Descriptor kin_ = gpu("nvidia", "ampere", "Kin");
};

TEST_F(Chain, EachStepAnswersWhenThoseBeforeItCannot) {
  tune(one_, {9, 1, 5, 5});
  tune(gpu("amd", "rdna2", "Red"), {9, 5, 1, 5});
  Descriptor cpu = gpu("intel", "skylake", "Blue");
  cpu.type = "cpu";
  for (const auto& [device, match, a] : std::vector<std::tuple<Descriptor, Match, int>>{
           {one_, Match::kExact, 1},
           {kin_, Match::kGeneration, 1},
           {gpu("amd", "cdna2", "Other"), Match::kVendor, 2},
           {cpu, Match::kCompatibility, 0},
           {gpu("nvidia", "unknown", "Novel"), Match::kCompatibility, 0}}) {
    const Answer answer = ask(device);
    EXPECT_EQ(answer.match, match) << device.label();
    EXPECT_EQ(a_of(answer.config), a) << device.label();
  }
  EXPECT_EQ(ask(gpu("intel", "xe", "Arc")).match, Match::kType);
  EXPECT_EQ(ask(kin_).expected_loss, std::nullopt);
}

TEST_F(Chain, OneNameInTwoGenerationsIsTwoModels) {
  Descriptor newer = gpu("nvidia", "hopper", "One");
  newer.driver += " on another chip";
  tune(one_, {9, 1, 5, 5});
  EXPECT_EQ(ask(newer).match, Match::kVendor);
  tune(newer, {9, 5, 1, 5});
  EXPECT_EQ(a_of(ask(one_).config), 1);
  EXPECT_EQ(ask(gpu("nvidia", "volta", "Other")).borrowed_from.size(), 2);
}

TEST_F(Chain, ALoanIsNobodysWinnerButTheSafestAndKnowsItsLoss) {
  tune(one_, {9, 1.0, 3.0, 1.4, 1.05});
  tune(two_, {90, 30, 10, 14, 16});
  const Answer answer = ask(kin_);
  EXPECT_EQ(a_of(answer.config), 3);
  EXPECT_NEAR(answer.worst_slowdown.value(), 1.4, 1e-9);
  EXPECT_NEAR(answer.expected_loss.value(), 2, 1e-9);  // each would have run the other's winner
  EXPECT_EQ(answer.borrowed_from.size(), 2);
}

TEST_F(Chain, ALoanFailedNowhereAndFitsTheBorrower) {
  const Problem problem =
      load_scale({{"scale.toml", replaced(replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = \"range(4)\""),
                                          R"(local = ["BLOCK"])", R"(local = ["BLOCK * 2 ** A"])")}});
  tune(one_, {4, 3, 1, 2}, problem);
  tune(two_, {4, 3, 0, 2}, problem);
  EXPECT_EQ(a_of(ask(kin_).config), 3);
  Descriptor narrow = kin_;
  narrow.limits.max_group_size = 64;
  EXPECT_EQ(a_of(ask(narrow).config), 1);
}

TEST_F(Chain, AClassMeasuresTheLeadersOfOthersWithoutTakingThem) {
  tune(one_, {9, 8, 7, 6, 5, 4, 3, 1});
  lab_.device = taking({9, 8, 9, 9, 9, 9, 9, 2});
  const RunReport report = lab_.run(on_device(two_, submission(line_problem(), "exhaustive", 2)));
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("(BLOCK=16 A=7) is 4x as fast here")));
  EXPECT_EQ(a_of(ask(two_).config), 1);
  EXPECT_EQ(a_of(ask(kin_).config), 7);
  EXPECT_EQ(ask(kin_).borrowed_from.size(), 2);
}

TEST_F(Chain, AnotherDriverSourceOrRecipeIsStaleAndNamed) {
  tune(one_, {2, 1});
  EXPECT_THAT(ask(one_).stale, IsEmpty());
  Descriptor upgraded = one_;
  upgraded.driver = "2.0";
  EXPECT_THAT(ask(upgraded).stale, ElementsAre(AllOf(HasSubstr("1.0"), HasSubstr("2.0"))));

  const std::string toml = replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = \"range(8)\"");
  for (const Files& edit : {Files{{"scale.toml", toml}, {"factor.h", "#define FACTOR (2)\n"}},
                            Files{{"scale.toml", "options = [\"-cl-mad-enable\"]\n" + toml}}}) {
    const Catalog catalog = catalog_in(lab_.store, std::make_shared<const Problem>(load_scale(edit)));
    for (const Descriptor& device : {one_, kin_}) {
      const Answer answer = choose(catalog, {.device = device}).answer.value();
      EXPECT_EQ(a_of(answer.config), 1);
      EXPECT_EQ(answer.stale.size(), 1);
    }
  }
}

TEST_F(Chain, AnObjectionMovesItOnUntilNothingIsLeft) {
  tune(one_, {3, 1, 2}, line_problem({}, "", "range(3)"));
  std::vector<int64_t> offered;
  const Choice choice = choose(catalog_in(lab_.store), {.device = one_}, [&](const Answer& answer) {
    offered.push_back(a_of(answer.config));
    return std::string("it does not build");
  });
  EXPECT_FALSE(choice.answer);
  EXPECT_THAT(offered, ElementsAre(1, 2, 0));
}

TEST_F(Chain, ATimeOutCountsOnlyFromItsSizeOn) {
  tune(one_, {3, 1, 2});
  lab_.device = [](const Config&, const wire::Task&) { return failure(Status::kTimeout, "too slow"); };
  lab_.run(on_device(one_, submission(line_problem({100'000}), "exhaustive", 3)));
  for (const Descriptor& device : {one_, kin_}) {
    EXPECT_EQ(a_of(ask(device, {{"n", 5000}}).config), 1);
    EXPECT_GT(a_of(ask(device, {{"n", 200'000}}).config), device.model == "One" ? 2 : -1);
    EXPECT_EQ(ask(device, {{"n", 200'000}}).match, Match::kCompatibility);
  }
}

TEST_F(Chain, WhatDidNotCompileIsNeitherPinnedNorTheCompatibilityKernel) {
  lab_.device = [](const Config& config, const wire::Task&) {
    return a_of(config) == 1 ? failure(Status::kCompileError, "no") : timed(1);
  };
  lab_.run(on_device(one_, submission(line_problem(), "exhaustive", 2)));
  const Catalog catalog = catalog_in(lab_.store);
  const Objection not_the_winner = [](const Answer& answer) {
    return a_of(answer.config) == 0 ? std::optional<std::string>("no") : std::nullopt;
  };
  EXPECT_EQ(a_of(choose(catalog, {.device = one_}, not_the_winner).answer.value().config), 2);
  EXPECT_THAT(error_of([&] {
                make_pin(catalog, {.device = one_}, {{"A", Value(1)}}, true);
              }),
              HasSubstr("compile_error"));
}

TEST_F(Chain, APinIsAsFreshAsItsLastCheckAndGivesWayOnceItIsWrong) {
  tune(one_, {3, 1, 2, 9, 9, 9, 9, 30});
  Descriptor upgraded = one_;
  upgraded.driver = "2.0";
  const auto pin = [&](int a) {
    Batch batch;
    batch.pins.push_back(make_pin(catalog_in(lab_.store), {.device = upgraded}, {{"A", Value(a)}}, true));
    lab_.store.commit(batch);
  };
  pin(2);
  EXPECT_THAT(ask(upgraded).stale, ElementsAre(HasSubstr("driver")));
  pin(7);
  EXPECT_FALSE(ask(upgraded).verified);
  auto recheck = on_device(upgraded, submission(line_problem(), "exhaustive", 8));
  recheck.mutable_search()->set_recheck(true);
  lab_.run(recheck);
  EXPECT_EQ(a_of(ask(upgraded).config), 7);
  EXPECT_TRUE(ask(upgraded).verified);
  EXPECT_THAT(ask(upgraded).stale, IsEmpty());

  tune(upgraded, {3, 1, 2, 9, 9, 9, 9, 0}, line_problem({500}));
  EXPECT_EQ(a_of(ask(upgraded, {{"n", 500}}).config), 1);
  EXPECT_EQ(a_of(ask(upgraded).config), 1);
}

TEST_F(Chain, AnUnverifiedWinnerGivesWayToAWrongResultAtAnotherSize) {
  tune(one_, {3, 0, 2});
  Catalog catalog = catalog_in(lab_.store);
  Profile unverified = catalog.profiles.at(0);
  unverified.sizes = {{"n", 2000}};
  unverified.config[1].second = Value(1);
  unverified.verified = false;
  unverified.runners_up.clear();
  catalog.profiles.push_back(unverified);
  const Question question{.device = one_, .size_changes = unverified.sizes};
  EXPECT_EQ(a_of(choose(catalog, question).answer.value().config), 2);
  catalog.measurements.clear();
  EXPECT_FALSE(needs_no_measurements(choose(catalog, question)));
}

TEST_F(Chain, APinOverrulesLaterCampaignsButCannotBeWrong) {
  tune(one_, {3, 1, 2, 0});
  const auto pin_of = [&](int a, bool all_sizes) {
    return make_pin(catalog_in(lab_.store), {.device = one_}, {{"A", Value(a)}}, all_sizes);
  };
  EXPECT_THAT(error_of([&] { pin_of(3, false); }), HasSubstr("wrong_result"));
  Batch batch;
  batch.pins.push_back(pin_of(2, false));
  lab_.store.commit(batch);
  tune(one_, {3, 1, 2, 0, 0.5});
  EXPECT_TRUE(ask(one_).is_pinned);
  EXPECT_EQ(a_of(ask(one_).config), 2);
  EXPECT_EQ(a_of(ask(one_, {{"n", 5}}).config), 4);
  EXPECT_EQ(a_of(ask(kin_).config), 4);
}

}  // namespace
}  // namespace tunefarm::test
