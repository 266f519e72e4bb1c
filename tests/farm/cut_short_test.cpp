// What a budget leaves behind: the mark of a search that tried next to nothing, and holes in a log.
#include "db/schema.h"
#include "tests/support/stocked.h"

namespace tunefarm::test {
namespace {

class CutShort : public Stocked {
 protected:
  static Json mark_of_tuning(const Words& flags) {
    return replay("a100.json", Words{"--strategy", "random"} + flags)["results"][0].at("cut_short_after");
  }
  static Json mark_of_best(const Words& store = {}) {
    return succeed(best() + Words{"--json"} + store).json().at("cut_short_after");
  }
  static Words best() { return {"best", "toy", "--device", "replay:a100.json"}; }
};

TEST_F(CutShort, IsSaidWhereverTheProfileGoes) {
  EXPECT_EQ(mark_of_tuning({"--budget", "3"}), 3);
  const std::string words = "CUT SHORT after 3 trials";
  EXPECT_THAT(succeed({"tune", "--device", "replay:a100.json", "--strategy", "random", "--budget", "3"}).out,
              HasSubstr(words));
  EXPECT_THAT(succeed(best()).out, HasSubstr(words));
  EXPECT_EQ(mark_of_best(), 3);
  EXPECT_THAT(succeed({"profiles"}).out, HasSubstr("winner, CUT SHORT"));
  EXPECT_EQ(succeed({"profiles", "--json"}).json()["profiles"][0]["cut_short_after"], 3);
  succeed({"report", "toy", "--output", "report.html"});
  EXPECT_THAT(read_file("report.html", 1 << 24), HasSubstr(R"("cut_short_after":3)"));

  succeed({"backup", "lab.backup"});
  succeed({"restore", "lab.backup", "--data-dir", "restored"});
  EXPECT_EQ(mark_of_best({"--data-dir", "restored"}), 3);
  succeed({"export", "toy", "--output", "bundle.json"});
  succeed({"import", "bundle.json", "--data-dir", "imported"});
  EXPECT_EQ(mark_of_best({"--data-dir", "imported"}), 3);
}

TEST_F(CutShort, LastsUntilAFullerSearchStandsBehindTheWinner) {
  EXPECT_EQ(mark_of_tuning({"--budget", "9"}), 9);
  EXPECT_EQ(mark_of_tuning({"--budget", "2", "--seed", "1"}), 9);
  EXPECT_EQ(mark_of_tuning({"--budget", "10"}), nullptr);
  EXPECT_EQ(mark_of_tuning({"--budget", "3", "--seed", "2"}), nullptr);
  EXPECT_EQ(mark_of_best(), nullptr);
}

TEST_F(CutShort, ARecheckKeepsItAndMostOfASmallSpaceIsEnough) {
  EXPECT_EQ(succeed(tune_scale() + Words{"--budget", "1"}).result()["cut_short_after"], 1);
  edit("scale.cl", "FACTOR * x[i]", "x[i] * FACTOR");
  const Json rechecked = succeed({"recheck", "scale.toml", "--budget", "1", "--json"}).result();
  EXPECT_EQ(rechecked["cut_short_after"], 1);
  EXPECT_EQ(succeed(tune_scale() + Words{"--budget", "2"}).result()["cut_short_after"], nullptr);
}

class LogWithAHole : public Stocked {
 protected:
  // Makes the store's only log into that of a search which abandoned this trial.
  static void abandon(uint64_t trial) {
    const PrivateServer server("tunefarm", TUNEFARM_BINARY);
    Redis redis(server.address());
    const std::string key = redis.run({"KEYS", schema::key_of(wire::Query::LOG, "*")}).items.at(0).text;
    const Redis::Reply log = redis.run({"LRANGE", key, "0", "-1"});
    for (size_t index = 0; index < log.items.size(); ++index) {
      wire::LogEntry entry;
      entry.ParseFromString(log.items[index].text);
      if (!entry.has_measured() || entry.measured().trial() != trial) continue;
      entry.mutable_slow_compile()->set_trial(trial);
      redis.run({"LSET", key, std::to_string(index), entry.SerializeAsString()});
    }

    wire::LogEntry without_event;
    redis.run({"RPUSH", key, without_event.SerializeAsString()});
    without_event.set_spent_s(8);
    redis.run({"RPUSH", key, without_event.SerializeAsString()});
  }
};

TEST_F(LogWithAHole, IsReadAsAFinishedRunByEveryCommand) {
  const Json tuned = replay("a100.json", {"--strategy", "exhaustive", "--budget", "40"})["results"][0];
  const Json& straggler = tuned["trials"][1];
  ASSERT_THAT(column({{"trials", tuned["finalists"]}}, "/config"),
              testing::Not(testing::Contains(straggler["config"])));
  abandon(1);

  const auto check_readers = [&](const Words& store) {
    EXPECT_EQ(
        succeed(Words{"best", "toy", "--device", "replay:a100.json", "--json"} + store).json()["config"],
        tuned["best"]["config"]);
    EXPECT_EQ(std::ranges::count(succeed(Words{"export", "toy", "--format", "csv"} + store).out, '\n'),
              1 + 39);
    succeed(Words{"report", "toy", "--output", "report.html"} + store);
    EXPECT_THAT(read_file("report.html", 1 << 24),
                AllOf(HasSubstr(R"("trials":39)"), HasSubstr(R"("spent_s":8.0)"), HasSubstr(R"("number":39)"),
                      testing::Not(HasSubstr(R"("number":1,)"))));
    EXPECT_TRUE(fails(run(Words{"explain", straggler["id"]} + store), 2, "no result of a trial 1"));
    succeed(Words{"compare", "toy", "toy"} + store);
  };
  check_readers({});
  EXPECT_EQ(succeed({"repair"}).out, "The store is sound.\n");
  succeed({"backup", "lab.backup"});
  succeed({"restore", "lab.backup", "--data-dir", "restored"});
  check_readers({"--data-dir", "restored"});

  EXPECT_EQ(replay("k40.json", {"--budget", "2"})["results"][0]["warm_start"][0]["trials"], 39);
  succeed({"prune", "--older-than", "0.001ms"});
  EXPECT_EQ(succeed({"best", "toy", "--device", "replay:a100.json", "--json"}).json()["config"],
            tuned["best"]["config"]);
}

}  // namespace
}  // namespace tunefarm::test
