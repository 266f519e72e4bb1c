// What a supervisor does on a runner's behalf. The test speaks as the runners.
#include "worker/supervisor/broker.h"

#include <poll.h>
#include <sys/socket.h>

#include "common/hash.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

// A broker, with the runner's end of its channel.
class BrokeredRunner {
 public:
  BrokeredRunner() {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    supervisors_end_ = File(ends[0]);
    runners_end_ = File(ends[1]);
    broker.emplace(ends[0], DeviceId::parse("opencl"), Broker::Folders{.reference_outputs = "references"});
  }

  void hold(DeviceUse use) {
    RunnerRequest request;
    request.set_hold_device(static_cast<uint32_t>(use));
    broker->serve(request, {});
  }

  void claim(const std::string& key) {
    RunnerRequest request;
    request.mutable_fetch()->set_cache(RunnerRequest::REFERENCE_OUTPUTS);
    request.mutable_fetch()->set_key(key);
    request.mutable_fetch()->set_claims(true);
    broker->serve(request, {});
  }

  void end_claim(std::string_view contents) {
    RunnerRequest request;
    request.set_end_claim(RunnerRequest::REFERENCE_OUTPUTS);
    broker->serve(request, SealedBytes::copy_of(contents));
  }

  [[nodiscard]] bool is_kept_waiting() const { return !has_reply_within(200); }

  [[nodiscard]] Received<wire::ToRunner> reply() const {
    if (!has_reply_within(20'000)) throw std::runtime_error("the broker does not reply");
    return read_from_supervisor(runners_end_.fd()).value();
  }
  [[nodiscard]] bool is_granted() const { return !reply().message.reply().has_failure(); }

 private:
  [[nodiscard]] bool has_reply_within(int milliseconds) const {
    pollfd item{runners_end_.fd(), POLLIN, 0};
    return poll(&item, 1, milliseconds) > 0;
  }

  File supervisors_end_;
  File runners_end_;

 public:
  std::optional<Broker> broker;
};

class Brokers : public Sandbox {
 protected:
  const std::string key_ = hash_of("outputs");
};

TEST_F(Brokers, ALostRunnerFreesTheDevice) {
  BrokeredRunner first;
  BrokeredRunner second;
  first.hold(DeviceUse::kTime);
  ASSERT_TRUE(first.is_granted());
  second.hold(DeviceUse::kTime);
  EXPECT_TRUE(second.is_kept_waiting());
  first.broker.reset();
  EXPECT_TRUE(second.is_granted());
}

TEST_F(Brokers, ALostRunnerLeavesTheQueueForTheDevice) {
  BrokeredRunner compiling;
  BrokeredRunner timing;
  BrokeredRunner later;
  compiling.hold(DeviceUse::kCompile);
  ASSERT_TRUE(compiling.is_granted());
  timing.hold(DeviceUse::kTime);
  ASSERT_TRUE(timing.is_kept_waiting());
  later.hold(DeviceUse::kCompile);
  EXPECT_TRUE(later.is_kept_waiting());
  timing.broker.reset();
  EXPECT_TRUE(later.is_granted());
}

TEST_F(Brokers, OneRunnerMakesAnEntryForAll) {
  BrokeredRunner maker;
  BrokeredRunner reader;
  maker.claim(key_);
  ASSERT_FALSE(maker.reply().attachment);
  reader.claim(key_);
  EXPECT_TRUE(reader.is_kept_waiting());
  maker.end_claim("42");
  EXPECT_EQ(reader.reply().attachment.value().view(), "42");
}

TEST_F(Brokers, ARevokedClaimPassesToTheNextRunner) {
  BrokeredRunner first;
  BrokeredRunner second;
  first.claim(key_);
  ASSERT_FALSE(first.reply().attachment);
  second.claim(key_);
  first.broker->revoke_all();
  EXPECT_FALSE(second.reply().attachment);

  first.end_claim("too late");
  ASSERT_TRUE(first.is_granted());
  EXPECT_EQ(read_binary("references/" + key_), std::nullopt);
}

TEST_F(Brokers, CtrlZWaitsUntilTheDeviceIsFree) {
  const pid_t child = fork();
  if (child == 0) {
    {
      const DeviceLock::Hold hold = DeviceLock("card").acquire(DeviceUse::kTime);
      raise(SIGTSTP);
      std::filesystem::create_directory("went on");
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, WUNTRACED);
  EXPECT_TRUE(WIFSTOPPED(status));
  EXPECT_TRUE(std::filesystem::exists("went on"));
  kill(child, SIGKILL);
  waitpid(child, &status, 0);
}

TEST_F(Brokers, AKeyMustBeAHash) {
  BrokeredRunner runner;
  runner.claim("../scale.toml");
  EXPECT_THAT(runner.reply().message.reply().failure(), HasSubstr("must be a hash"));
}

}  // namespace
}  // namespace tunefarm::test
