// What the core takes from whom.
#include "tests/support/simulation.h"

namespace tunefarm::test {
namespace {

using wire::Member;
using wire::ToCoordinator;

class CoreWithALease : public testing::Test {
 protected:
  CoreWithALease() {
    *order_.mutable_submit() = as_order(submission(grid_problem(), "random", 10));
    *heartbeat_.mutable_heartbeat()->mutable_device() = to_wire(small_gpu());
    tell(core_, "client", Member::SUBMITTER, order_, now_);
    tell(core_, "worker", Member::WORKER, heartbeat_, now_);
    core_.step(now_);
    lease_ = core_.step(now_).messages.at(0).message.lease();
    result_.mutable_result()->set_lease(lease_.id());
    *result_.mutable_result()->mutable_answer()->add_outcomes() = to_wire(timed(1));
  }

  // The first thing that the peer is told.
  wire::FromCoordinator reply_for(const std::string& peer) {
    for (const Outbox::Envelope& sent : core_.step(now_).messages) {
      if (sent.peer == peer) return sent.message;
    }
    return {};
  }
  wire::FromCoordinator reply_to(const std::string& peer, Member::Role role, const ToCoordinator& message) {
    tell(core_, peer, role, message, now_);
    return reply_for(peer);
  }

  double now_ = 1000;
  MemoryStore store_;
  Core core_{store_, 1, true};
  ToCoordinator order_;
  ToCoordinator heartbeat_;
  wire::FromCoordinator::Lease lease_;
  ToCoordinator result_;
};

TEST_F(CoreWithALease, AcknowledgesNothingThatIsNotOnDisk) {
  store_.fate_of_a_commit = [] { return MemoryStore::Fate::kRefused; };
  EXPECT_THROW(reply_to("worker", Member::WORKER, result_), StoreError);
}

TEST_F(CoreWithALease, TakesAResultOnlyFromItsHolderAndOnlyOnce) {
  reply_to("another", Member::WORKER, heartbeat_);
  EXPECT_FALSE(reply_to("another", Member::WORKER, result_).stored());
  EXPECT_THAT(store_.entries(), IsEmpty());
  EXPECT_TRUE(reply_to("worker", Member::WORKER, result_).stored());
  EXPECT_FALSE(reply_to("worker", Member::WORKER, result_).stored());
  EXPECT_EQ(store_.entries().size(), 1);
}

TEST_F(CoreWithALease, TakesOnlyARealTime) {
  result_.mutable_result()->mutable_answer()->mutable_outcomes(0)->mutable_timing()->set_time_ms(0);
  EXPECT_THAT(reply_to("worker", Member::WORKER, result_).refusal(), HasSubstr("not positive"));
  EXPECT_THAT(store_.entries(), IsEmpty());
}

TEST_F(CoreWithALease, GivesAProblemOnlyToAWorkerThatHasALeaseOfIt) {
  ToCoordinator wish;
  wish.set_want_problem(lease_.task().problem_hash());
  EXPECT_FALSE(reply_to("stranger", Member::WORKER, wish).has_problem());
  EXPECT_TRUE(reply_to("worker", Member::WORKER, wish).has_problem());
}

TEST_F(CoreWithALease, TakesBackTheLeaseOfARevokedKey) {
  core_.revoke("worker");
  EXPECT_EQ(reply_for("worker").refusal(), kRevokedKey);
  tell(core_, "another", Member::WORKER, heartbeat_, now_);
  EXPECT_EQ(core_.step(now_).messages.at(1).message.lease().task().SerializeAsString(),
            lease_.task().SerializeAsString());
}

TEST_F(CoreWithALease, AllowsEachRoleItsOwnMessagesAndNoOthers) {
  std::vector<ToCoordinator> all{heartbeat_, result_, {}, order_, {}, {}, {}, {}, {}};
  all[2].set_want_problem("hash");
  all[4].set_watch(true);
  all[5].mutable_control()->set_action(ToCoordinator::Control::PAUSE);
  all[6].mutable_query()->set_collection(wire::Query::FILES);
  all[6].mutable_query()->set_id("hash");
  all[6].mutable_query()->set_is_for_tuning(true);
  all[7].mutable_query()->set_collection(wire::Query::PROFILES);
  all[7].mutable_query()->set_all_records(true);
  all[8].mutable_status();
  for (const auto& [role, expected] : {std::pair{Member::WORKER, "+++------"},
                                       {Member::SUBMITTER, "---++++++"},
                                       {Member::READER, "-------++"}}) {
    std::string allowed;
    for (const ToCoordinator& message : all) {
      const std::string refusal = reply_to("guest", role, message).refusal();
      allowed += refusal.empty() ? '+' : '-';
      EXPECT_THAT(refusal,
                  testing::AnyOf("", std::string("a ") + role_name(role) + "'s key does not allow this"));
    }
    EXPECT_EQ(allowed, expected);
  }
}

TEST_F(CoreWithALease, RefusesWhatItCannotReadAndHarmsNobodyElse) {
  Member member;
  member.set_role(Member::WORKER);
  heartbeat_.set_protocol(kProtocolVersion + 1);
  for (const auto& [bytes, refusal] :
       std::map<std::string, std::string>{{"", "malformed"},
                                          {"\xff\xff\xff", "malformed"},
                                          {std::string(kMaxWorkerMessageBytes + 1, 'x'), "over 4096 KiB"},
                                          {heartbeat_.SerializeAsString(), "speaks protocol 4, not 5"}}) {
    core_.receive("guest", member, bytes, now_);
    EXPECT_THAT(reply_for("guest").refusal(), HasSubstr(refusal));
  }
  EXPECT_TRUE(reply_to("worker", Member::WORKER, result_).stored());
}

}  // namespace
}  // namespace tunefarm::test
