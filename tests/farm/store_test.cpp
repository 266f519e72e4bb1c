// Redis and the coordinator's leadership.
#include "db/redis_store.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

class Stores : public Sandbox {
 protected:
  std::string start_server(const Words& settings) { return server_.emplace(settings).port.number(); }

  static wire::Contact contact(const std::string& address) {
    wire::Contact record;
    record.set_address(address);
    return record;
  }

  std::optional<OutsideRedis> server_;
};

TEST_F(Stores, AnExistingServerIsUsedWithItsPassword) {
  const std::string port =
      start_server({"--requirepass", "p@ss word", "--user", "lab", "on", ">other", "~*", "+@all"});
  const auto at = [&](const std::string& login) {
    return Words{"--redis", "redis://" + login + "127.0.0.1:" + port + "/2"};
  };
  const Ending tuned = run(tune_scale() + at(":p%40ss word@"));
  EXPECT_EQ(tuned.code, 0);
  EXPECT_THAT(tuned.err, AllOf(HasSubstr("could lose results: appendonly is no"), Not(HasSubstr("word"))));
  EXPECT_FALSE(std::filesystem::exists("tunefarm/redis"));
  EXPECT_EQ(run(Words{"best", "scale", "--json"} + at("lab:other@")).json()["config"],
            tuned.result()["best"]["config"]);
  // A user without channels, from another data folder.
  EXPECT_EQ(run(tune_scale() + at("lab:other@") + Words{"--data-dir", "elsewhere"}).findings(),
            tuned.findings());

  for (const auto& [login, message] : {std::pair{"", "NOAUTH"}, {":guess@", "WRONGPASS"}}) {
    const Ending refused = run(tune_scale() + at(login));
    EXPECT_EQ(refused.code, 1);
    EXPECT_THAT(refused.err, AllOf(HasSubstr(message), Not(HasSubstr("guess"))));
  }
  server_.reset();
  EXPECT_THAT(run(tune_scale() + at("")).err, HasSubstr("cannot reach Redis at 127.0.0.1:" + port));
}

TEST_F(Stores, ThePrivateServerIsDurableWorksInADeepFolderAndEndsWithItsLastUser) {
  const std::filesystem::path deep = root_ / std::string(150, 'd');
  std::optional<PrivateServer> first(std::in_place, deep, TUNEFARM_BINARY);
  EXPECT_THAT(RedisStore(first->address()).durability_warnings(), IsEmpty());
  const PrivateServer second(deep, TUNEFARM_BINARY);
  Redis connection(second.address());
  connection.run({"PING"});
  first.reset();
  EXPECT_EQ(connection.run({"PING"}).text, "PONG");
}

// It holds the scale problem tuned on a real processor, and toy.json imported and replayed for two trials.
TEST_F(Stores, AStoreOfSchemaOneOpensWhole) {
  std::filesystem::copy(TUNEFARM_SOURCE "/tests/fixtures", ".");
  const Words store{"--redis", "redis://127.0.0.1:" + start_server({"--dbfilename", "store-1.rdb"})};
  ASSERT_TRUE(eventually([&] {
    return run(Words{"best", "toy", "--model", "NVIDIA A100"} + store).code == 0;
  }));
  const Json best = run(Words{"best", "scale", "--vendor", "amd", "--type", "cpu", "--generation", "zen3",
                              "--model", "AMD EPYC", "--json"} +
                        store)
                        .json();
  EXPECT_EQ(best["config"], (Json{{"BLOCK", 64}}));
  EXPECT_EQ(best["checked_sizes"].size(), 2);
  const Json cache = run(Words{"export", "scale", "--format", "kernel-tuner"} + store).json()["cache"];
  EXPECT_EQ(cache.size(), 3);
  EXPECT_EQ(cache["64"]["times"].size(), 31);
  EXPECT_THAT(cache["32"]["tunefarm"].value("evidence", ""), HasSubstr("out[0] is"));
  // The same campaign carries on.
  const Json resumed =
      run(Words{"tune", "--device", "replay:toy.json", "--strategy", "exhaustive", "--json"} + store)
          .result();
  EXPECT_THAT(column(resumed, "/time_ms"), ElementsAre(3.5, 1.25, nullptr));
  EXPECT_EQ(resumed["trials"][0]["reused"], false);
  EXPECT_EQ(Redis(RedisAddress::parse(store[1])).run({"HLEN", "tunefarm:campaigns"}).integer, 2);
}

TEST_F(Stores, DoctorFailsAServerThatRefusesScripts) {
  const std::string port = start_server({"--user", "lab", "on", ">word", "~*", "+@all", "-@scripting"});
  const Ending doctor = run({"doctor", "--redis", "redis://lab:word@127.0.0.1:" + port});
  EXPECT_EQ(doctor.code, 1);
  EXPECT_THAT(doctor.out, testing::ContainsRegex("failed +Redis .*NOPERM"));
}

TEST_F(Stores, TheHolderOfTheSeatShowsItselfAgainWhereAProxyHasClosedItsSubscription) {
  const RedisAddress address = RedisAddress::parse("redis://127.0.0.1:" + start_server({}));
  RedisStore holder(address);
  ASSERT_EQ(holder.claim_leadership(contact("holder")).epoch, 1);
  ASSERT_EQ(server_->ask({"CLIENT", "KILL", "TYPE", "pubsub"}).integer, 1);
  EXPECT_TRUE(eventually([&] {
    holder.renew_leadership();
    return active_coordinator(address).has_value();
  }));
  EXPECT_EQ(RedisStore(address).claim_leadership(contact("another")).epoch, 0);
}

TEST_F(Stores, ANewerSchemaIsRefused) {
  const PrivateServer server("tunefarm", TUNEFARM_BINARY);
  Redis(server.address()).run({"SET", "tunefarm:schema", "99"});
  EXPECT_THAT(run({"best", "scale"}).err, HasSubstr("has schema 99"));
}

TEST_F(Stores, OneCoordinatorHoldsTheSeatAndADeposedOneWritesNothing) {
  const PrivateServer server("tunefarm", TUNEFARM_BINARY);
  RedisStore first(server.address());
  std::optional<RedisStore> second(server.address());
  EXPECT_EQ(first.claim_leadership(contact("first")).epoch, 1);
  const RedisStore::Claim refused = second->claim_leadership(contact("second"));
  EXPECT_EQ(refused.epoch, 0);
  EXPECT_EQ(refused.holder.address(), "first");

  Redis(server.address()).run({"DEL", "tunefarm:seat"});  // as its time limit would
  EXPECT_EQ(second->claim_leadership(contact("second")).epoch, 2);
  Batch batch;
  batch.fresh_tokens = {{"campaign", "token"}};
  EXPECT_THROW(first.commit(batch), Deposed);
  EXPECT_THROW(first.commit(batch), Deposed);
  EXPECT_EQ(first.fresh_token("campaign"), std::nullopt);

  Redis(server.address()).run({"PERSIST", "tunefarm:seat"});  // so that only its holder's end can free it
  second.reset();
  EXPECT_TRUE(eventually([&] { return first.claim_leadership(contact("first")).epoch == 3; }));
}

}  // namespace
}  // namespace tunefarm::test
