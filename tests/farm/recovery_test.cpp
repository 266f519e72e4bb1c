// A campaign outlives its coordinator and its Redis, with the same worker and the same waiting `submit`.
#include <fstream>
#include <set>

#include "app/client.h"
#include "common/wire/listener.h"
#include "tests/support/lab.h"

namespace tunefarm::test {
namespace {

class Recovery : public Lab {
 protected:
  static Words durable(const std::string& folder) {
    std::filesystem::create_directory(folder);
    return {"--dir",
            folder,
            "--appendonly",
            "yes",
            "--appendfsync",
            "always",
            "--repl-diskless-sync-delay",
            "0",
            "--enable-debug-command",
            "local"};
  }

  // The worker is too slow to end the campaign before the test does.
  void begin_campaign() {
    worker_ = &worker("a100.json", "0.4", invite("worker") + Words{"--health-file", "health"});
    submit_ = &start(submit_a100(search_) + invite("submitter") + Words{"--wait", "--json-progress"});
    ASSERT_TRUE(goes_on());
  }

  // The configurations whose results the worker was told are on disk.
  [[nodiscard]] std::vector<std::string> acknowledged() const {
    std::vector<std::string> configs;
    const std::string log = worker_->err();
    for (const std::string_view line : split(log, '\n')) {
      if (const size_t at = line.find("acknowledged: "); at != std::string_view::npos)
        configs.emplace_back(line.substr(at));
    }
    return configs;
  }
  [[nodiscard]] size_t measured_again() const {
    const std::vector<std::string> all = acknowledged();
    return all.size() - std::set(all.begin(), all.end()).size();
  }
  [[nodiscard]] testing::AssertionResult goes_on() const {
    return says(*worker_, "acknowledged: ", static_cast<int>(acknowledged().size()) + 3);
  }

  void end_campaign(bool nothing_was_lost = true) {
    ASSERT_TRUE(goes_on());
    worker("a100.json", "0", invite("worker"));
    const Ending ending = submit_->finish();
    ASSERT_EQ(ending.code, 0) << ending.err;
    EXPECT_EQ(ending.json()["finished"], true);
    EXPECT_EQ(column(ending.result(), "/config"), trials_alone("a100.json", search_));
    EXPECT_EQ(measured_again() == 0, nothing_was_lost) << worker_->err();
    const std::vector<Json> names = column(ending.result(), "/worker");
    if (nothing_was_lost) {
      EXPECT_GE(std::ranges::count(names, names[0]), std::ssize(acknowledged()));
    }
  }

  void expect_all_to_say(const Command& service, const std::string& why) {
    for (const Command* each : std::initializer_list<const Command*>{&service, submit_, worker_})
      EXPECT_TRUE(says(*each, why));
    // A restarted Redis may find room for a few more bytes, and then `status` has nothing to complain of.
    EXPECT_TRUE(eventually([&] {
      Command status({"status"});
      return eventually([&] { return !(status.out() + status.err()).empty(); }) &&
             status.err().find(why) != std::string::npos;
    }));
  }

  // The submitter learns of a stand-by only from a reply, and reports its progress after each.
  void await_replies_to_submitter() const {
    const auto reports = [&] { return std::ranges::count(submit_->err(), '\n'); };
    const auto before = reports();
    EXPECT_TRUE(eventually([&] { return reports() >= before + 3; }));
  }

  // One of another machine, of which the invitations know nothing.
  Command& stand_by(const OutsideRedis& redis) {
    Command& second = start(
        Words{"coordinator", "--listen", second_port_.url("tcp"), "--data-dir", "second"} + redis.flags());
    EXPECT_TRUE(says(second, "standing by: the coordinator at " + port_.url("tcp")));
    Client client([] { return Invitation::read("submitter.invitation"); });
    wire::ToCoordinator request;
    request.mutable_status();
    EXPECT_TRUE(eventually([&] { return client.ask(request).addresses_size() == 2; }));
    await_heartbeats("health");
    await_replies_to_submitter();
    return second;
  }

  const Words search_{"--seed", "3", "--budget", "180"};
  const Port second_port_;
  Command* worker_ = nullptr;
  Command* submit_ = nullptr;
};

TEST_F(Recovery, TheCoordinatorAndItsPrivateRedisAreKilled) {
  Command& first = coordinator();
  begin_campaign();
  first.process().kill();
  EXPECT_TRUE(says(*submit_, "cannot be reached; trying on"));
  coordinator();
  ASSERT_TRUE(goes_on());
  kill(only("redis-server"), SIGKILL);
  end_campaign();
}

TEST_F(Recovery, AStandByTakesOverFromAKilledCoordinator) {
  const OutsideRedis redis(durable("redis"));
  Command& first = coordinator(redis.flags());
  begin_campaign();
  const Command& second = stand_by(redis);
  first.process().kill();
  EXPECT_TRUE(says(second, "active at"));
  end_campaign();
}

TEST_F(Recovery, AStandByTakesOverFromAFrozenCoordinatorWhichThenWritesNothing) {
  const OutsideRedis redis(durable("redis"));
  Command& first = coordinator(redis.flags());
  begin_campaign();
  const Command& second = stand_by(redis);
  first.process().signal(SIGSTOP);
  EXPECT_TRUE(says(second, "active at"));
  end_campaign();

  const auto records = [&] {
    std::map<std::string, std::string> all;
    for (const Redis::Reply& key : redis.ask({"KEYS", "*"}).items) {
      if (key.text == "tunefarm:seat" || key.text == "tunefarm:addresses") continue;
      all[key.text] = redis.ask({"DEBUG", "DIGEST-VALUE", key.text}).items.at(0).text;
    }
    return all;
  };
  const auto before = records();
  first.process().signal(SIGCONT);
  EXPECT_TRUE(says(first, "another coordinator took over"));
  EXPECT_TRUE(says(first, "standing by"));
  EXPECT_EQ(records(), before);
}

TEST_F(Recovery, TheWorkWaitsForARedisThatIsAwayOrOutOfMemory) {
  OutsideRedis redis(durable("redis"));
  const Command& service = coordinator(redis.flags());
  EXPECT_THAT(service.err(), Not(HasSubstr("could lose")));
  begin_campaign();
  redis.kill();
  expect_all_to_say(service, "cannot reach Redis");
  redis.start();
  ASSERT_TRUE(goes_on());
  EXPECT_EQ(redis.ask({"CONFIG", "SET", "maxmemory", "1"}).text, "OK");
  expect_all_to_say(service, "OOM command not allowed when used memory > 'maxmemory';");
  EXPECT_EQ(run({"best", "toy", "--device", "replay:a100.json"}).code, 0);
  EXPECT_EQ(redis.ask({"CONFIG", "SET", "maxmemory", "0"}).text, "OK");
  end_campaign();
  EXPECT_TRUE(says(service, "the store works again"));
}

TEST_F(Recovery, TheWorkWaitsForAFullDisk) {
  // A small file system in a namespace of its own, which others reach through /proc.
  std::filesystem::create_directory("disk");
  Child mount({"unshare",
               {"unshare", "-rm", "sh", "-c",
                "mount -t tmpfs -o size=4m none disk && touch disk/up && exec sleep 1h"}});
  const std::string disk = "/proc/" + std::to_string(mount.pid()) + "/cwd/disk";
  std::error_code denied;
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(disk + "/up", denied) || mount.wait(0); }));
  TUNEFARM_REQUIRE(!mount.wait(0), "this system allows no user namespaces");
  std::filesystem::create_directory_symlink(disk, "tunefarm");

  const Command& service = coordinator();
  begin_campaign();
  std::ofstream(disk + "/filler") << std::string(size_t{4} << 20, 'x');
  expect_all_to_say(service, "its disk is full");
  std::filesystem::remove(disk + "/filler");
  end_campaign();
}

TEST_F(Recovery, AfterAFailOverWhatTheReplicaLackedIsMeasuredAgain) {
  OutsideRedis primary(durable("primary"));
  const OutsideRedis replica(durable("replica") + Words{"--replicaof", "127.0.0.1", primary.port.number()});
  ASSERT_TRUE(
      eventually([&] { return primary.ask({"INFO"}).text.find("state=online") != std::string::npos; }));
  // A Sentinel promotes no replica that was cut off for over ten times this patience.
  write({{"sentinel.conf",
          "sentinel monitor lab 127.0.0.1 " + primary.port.number() +
              " 1\nsentinel down-after-milliseconds lab 3000\nsentinel failover-timeout lab 10000\n"}});
  const OutsideRedis sentinel({"sentinel.conf", "--sentinel"});
  ASSERT_TRUE(eventually([&] { return sentinel.ask({"SENTINEL", "replicas", "lab"}).items.size() == 1; }));
  const Port dead_sentinel;
  coordinator(
      {"--redis", dead_sentinel.url("redis+sentinel") + ",127.0.0.1:" + sentinel.port.number() + "/lab"});
  begin_campaign();

  EXPECT_EQ(replica.ask({"CONFIG", "SET", "masterauth", "wrong"}).text, "OK");
  EXPECT_EQ(primary.ask({"CLIENT", "KILL", "TYPE", "replica"}).integer, 1);
  ASSERT_TRUE(goes_on());
  primary.kill();
  end_campaign(false);
  EXPECT_EQ(replica.ask({"ROLE"}).items.at(0).text, "master");
  EXPECT_EQ(run({"export", "toy", "--format", "kernel-tuner"}).json()["cache"].size(), 180);
}

TEST_F(Recovery, ARedisThatCouldLoseDataGetsAWarningAndItsLossEndsNoLocalCommand) {
  OutsideRedis redis({"--maxmemory-policy", "allkeys-lru"});
  EXPECT_THAT(coordinator(redis.flags()).err(), AllOf(HasSubstr("could lose results: appendonly is no"),
                                                      HasSubstr("maxmemory-policy is allkeys-lru")));
  worker_ = &worker("a100.json", "0.4");
  Command& waiting = start(submit_a100(search_) + Words{"--wait"});
  ASSERT_TRUE(goes_on());
  redis.kill();
  redis.start();
  ASSERT_TRUE(goes_on());
  worker("a100.json");
  EXPECT_EQ(column(waiting.finish().result(), "/config"), trials_alone("a100.json", search_));
}

TEST_F(Recovery, ACoordinatorThatFailsToStartLeavesTheFoldersStoreAsItWas) {
  OutsideRedis redis({});
  coordinator(redis.flags());
  invite("reader");
  const OutsideRedis locked({"--requirepass", "secret"});
  const Words again{"coordinator", "--listen", port_.url("tcp")};
  EXPECT_TRUE(fails(run(again), 1, "Address already in use"));
  EXPECT_TRUE(fails(run(again + locked.flags()), 1, "NOAUTH"));
  EXPECT_EQ(run({"revoke", "reader"}).code, 0);
  redis.kill();
  EXPECT_TRUE(fails(run({"members"}), 1, "redis.url says)"));
}

TEST_F(Recovery, APeerThatDialsAgainStaysOnePeer) {
  const KeyPair keys = KeyPair::generate();
  Listener listener({"127.0.0.1", port_.number()}, keys,
                    [](const std::string&) { return Listener::Admission::kListed; });
  Connection connection(Invitation{{port_.url("tcp")}, keys.public_key, KeyPair::generate()});
  std::set<std::string> peers;
  const auto hears = [&](const std::string& text) {
    return eventually([&] {
      connection.receive(0);
      connection.send_bytes(text);
      bool heard = false;
      for (const Listener::Message& message : listener.receive(0)) {
        peers.insert(message.peer);
        heard = heard || message.bytes == text;
      }
      return heard;
    });
  };
  ASSERT_TRUE(hears("first"));
  // A busy coordinator: it reads 16 MiB at a time, and answers too late.
  for (int large = 0; large < 6; ++large)
    ASSERT_TRUE(connection.send_bytes(std::string(size_t{16} << 20, 'x')));
  ASSERT_TRUE(eventually([&] { return !connection.receive(0) && connection.trouble(); }));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  ASSERT_TRUE(hears("second"));
  EXPECT_EQ(peers.size(), 1);
  EXPECT_GE(connection.links(), 2);
}

}  // namespace
}  // namespace tunefarm::test
