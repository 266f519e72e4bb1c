#include "tests/support/made_up.h"

namespace tunefarm::test {
namespace {

class Freshness : public testing::Test {
 protected:
  Freshness() { lab_.run(submission(line_problem({}, "", "[0, 1, 2]"), "exhaustive", 100)); }

  int64_t stored() { return a_of(lab_.store.profiles_of("scale").at(0).config); }
  RunReport recheck(const Descriptor& device = small_gpu()) {
    auto submit = on_device(device, submission(line_problem(), "exhaustive", 100));
    submit.mutable_search()->set_recheck(true);
    submit.set_fresh_token(std::to_string(++rechecks_));
    return lab_.run(submit);
  }

  Simulation lab_{taking({3, 1, 2, 9, 9, 9, 9, 9}), 2};
  int rechecks_ = 0;
};

TEST_F(Freshness, AChallengerThatOnlyHadABetterDayLoses) {
  lab_.device = taking({0.3, 0.1, 0.2, 0.5, 0.6});
  const auto challenge = submission(line_problem({}, "", "[3, 4]"), "exhaustive", 100);
  for (int time = 0; time < 2; ++time) {
    const RunReport report = lab_.run(challenge);
    EXPECT_EQ(a_of(winner_of(report)), 1);
    EXPECT_EQ(report.standings[0].timing.time_ms, lab_.store.profiles_of("scale").at(0).timing.time_ms);
    EXPECT_EQ(a_of(report.standings.at(1).config), 3);
    EXPECT_THAT(report.notes, ElementsAre(HasSubstr("the stored profile stays (BLOCK=16 A=1)")));
    EXPECT_EQ(stored(), 1);
  }
  EXPECT_THAT(lab_.store.history_of("scale"), IsEmpty());
}

TEST_F(Freshness, AChallengerThatWinsOnABadDayReplacesAndHistoryIsKept) {
  lab_.device = taking({30, 10, 20, 5, 6});
  lab_.run(submission(line_problem({}, "", "[3, 4]"), "exhaustive", 100));
  EXPECT_EQ(stored(), 3);
  // The first command again has nothing new to say.
  lab_.run(submission(line_problem({}, "", "[0, 1, 2]"), "exhaustive", 100));
  EXPECT_EQ(stored(), 3);
  const std::vector<wire::Retired> history = lab_.store.history_of("scale");
  ASSERT_EQ(history.size(), 1);
  EXPECT_EQ(a_of(config_from(history[0].profile().config())), 1);
  EXPECT_THAT(history[0].reason(), HasSubstr("10 ms side by side with a winner of 5 ms"));
}

TEST_F(Freshness, ARecheckUnderANewDriverSearchesNothingWhereTheLeadersHold) {
  Descriptor upgraded = small_gpu();
  upgraded.driver = "2.0";
  lab_.device = taking({3.3, 1.1, 2.2, 0.1, 9, 9, 9, 9});
  lab_.measured = 0;
  const RunReport report = recheck(upgraded);
  EXPECT_FALSE(report.has_moved);
  EXPECT_EQ(lab_.measured, 3);
  const Answer answer = answer_for(lab_.store, {.device = upgraded});
  EXPECT_THAT(answer.stale, IsEmpty());
  EXPECT_EQ(answer.time.value().time_ms, 1.1);
}

TEST_F(Freshness, ARunnerUpThatIsOnlyJustAheadTakesOverWithoutASearch) {
  lab_.device = taking({3, 1.05, 1});
  const RunReport report = recheck();
  EXPECT_FALSE(report.has_moved);
  EXPECT_EQ(a_of(winner_of(report)), 2);
  EXPECT_EQ(stored(), 2);
}

TEST_F(Freshness, ARecheckKeepsAWinnerThatTies) {
  lab_.device = taking({3, 1, 1});
  EXPECT_EQ(a_of(winner_of(recheck())), 1);
  EXPECT_THAT(lab_.store.history_of("scale"), IsEmpty());
}

TEST_F(Freshness, ACampaignThatIsCarriedOnAfterARecheckShowsTheStoredTime) {
  lab_.device = taking({3.3, 1.1, 2.2});
  recheck();
  lab_.device = taking({3.6, 1.2, 2.4});
  const auto first = submission(line_problem({}, "", "[0, 1, 2]"), "exhaustive", 100);
  EXPECT_EQ(lab_.run(first).standings.at(0).timing.time_ms, 1.2);
  lab_.device = taking({3.9, 1.3, 2.6});
  recheck();
  EXPECT_EQ(lab_.run(first).standings.at(0).timing.time_ms, 1.3);
  // With nothing in between, it measures nothing.
  lab_.device = taking({30, 10, 20});
  EXPECT_EQ(lab_.run(first).standings.at(0).timing.time_ms, 1.3);
  EXPECT_EQ(lab_.store.profiles_of("scale").at(0).timing.time_ms, 1.3);
}

TEST_F(Freshness, ARecheckSearchesWhereTheWinnerFailsIsOvertakenOrChangesPace) {
  const MemoryStore before = lab_.store;
  for (const auto& [times_ms, finding] : std::vector<std::pair<std::vector<double>, std::string>>{
           {{3, 0, 2}, "fails with wrong_result"},
           {{3, 1.3, 1}, "a runner-up 1 ms"},
           {{9, 3, 6}, "takes 3 ms where it took 1 ms"}}) {
    lab_.store = before;
    lab_.device = taking({times_ms[0], times_ms[1], times_ms[2], 9, 0.5, 9, 9, 9});
    const RunReport report = recheck();
    EXPECT_TRUE(report.has_moved);
    EXPECT_THAT(report.recheck, HasSubstr(finding));
    EXPECT_EQ(report.trials.size(), 8);
    EXPECT_EQ(stored(), 4);
  }
}

}  // namespace
}  // namespace tunefarm::test
