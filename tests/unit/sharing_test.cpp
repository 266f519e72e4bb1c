// How campaigns share a fleet.
#include "tests/support/simulation.h"

namespace tunefarm::test {
namespace {

class Sharing : public testing::Test {
 protected:
  // Each has configurations of its own, so that none takes results from the store.
  std::string submit(int priority = 0) {
    const int first = 1000 * ++campaigns_;
    wire::ToCoordinator request;
    *request.mutable_submit() = as_order(
        submission(grid_problem("range(" + std::to_string(first) + ", " + std::to_string(first + 999) + ")"),
                   "random", 10'000),
        priority);
    return lab_.ask(request).progress().campaign();
  }

  double done(const std::string& campaign) {
    wire::ToCoordinator request;
    request.mutable_status()->set_campaign(campaign);
    return static_cast<double>(lab_.ask(request).status().campaigns(0).runs(0).done());
  }

  void control(const std::string& campaign, wire::ToCoordinator::Control::Action action) {
    wire::ToCoordinator request;
    request.mutable_control()->set_campaign(campaign);
    request.mutable_control()->set_action(action);
    ASSERT_TRUE(lab_.ask(request).has_progress());
  }

  Simulation lab_{rugged, 3};
  int campaigns_ = 0;
};

TEST_F(Sharing, EqualsGetEqualSharesAndALatecomerIsOwedNothing) {
  for (const size_t workers : {3, 1}) {
    lab_.fleet.resize(workers);
    const std::string early = submit();
    lab_.pass(100);
    const std::string late = submit();
    const double head_start = done(early);
    lab_.pass(200);
    EXPECT_NEAR(done(late) / (done(early) - head_start), 1, 0.2) << workers;
    for (const std::string& campaign : {early, late}) control(campaign, wire::ToCoordinator::Control::CANCEL);
  }
}

TEST_F(Sharing, AHigherPriorityGoesFirstUntilItIsPausedAndBothOutliveTheCoordinator) {
  const std::string low = submit();
  const std::string high = submit(5);
  lab_.pass(2);
  const double before = done(low);
  lab_.restart_coordinator();
  lab_.pass(30);
  EXPECT_EQ(done(low), before);

  control(high, wire::ToCoordinator::Control::PAUSE);
  lab_.restart_coordinator();
  const double paused_at = done(high);
  lab_.pass(30);
  EXPECT_EQ(done(high), paused_at);
  EXPECT_GT(done(low), before + 50);
  control(high, wire::ToCoordinator::Control::RESUME);
  lab_.pass(30);
  EXPECT_GT(done(high), paused_at + 50);
}

TEST_F(Sharing, WorkersThatAWindowLeavesIdleServeALowerPriority) {
  lab_.fleet.resize(12);
  wire::ToCoordinator adaptive;
  *adaptive.mutable_submit() = as_order(submission(grid_problem("range(500)"), "local", 5000), 9);
  lab_.ask(adaptive);
  const std::string low = submit();
  lab_.pass(20);
  EXPECT_GT(done(low), 50);
}

}  // namespace
}  // namespace tunefarm::test
