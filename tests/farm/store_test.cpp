// Redis, the coordinator's seat and its key list.
#include <arpa/inet.h>

#include "coordinator/service.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

class Stores : public Sandbox {
 protected:
  // A server of the user's own on a free loopback port, which is returned.
  std::string start_server(const Words& settings) {
    const File probe(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t length = sizeof address;
    const int reuse = 1;  // the probe keeps the port ours until the server has it
    setsockopt(probe.fd(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(probe.fd(), generic, length) != 0 || getsockname(probe.fd(), generic, &length) != 0) {
      throw_errno("bind");
    }
    std::string port = std::to_string(ntohs(address.sin_port));
    server_.emplace(
        ChildOptions{"redis-server",
                     Words{"redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""} + settings});
    EXPECT_TRUE(eventually(
        [&] { return connect(File(socket(AF_INET, SOCK_STREAM, 0)).fd(), generic, length) == 0; }));
    return port;
  }

  static wire::Contact contact(const std::string& address) {
    wire::Contact record;
    record.set_address(address);
    return record;
  }

  std::optional<Child> server_;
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
  EXPECT_EQ(run(tune_scale() + at("lab:other@") + Words{"--data-dir", "elsewhere"}).out, tuned.out);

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

TEST_F(Stores, ANewerSchemaIsRefused) {
  const PrivateServer server("tunefarm", TUNEFARM_BINARY);
  Redis(server.address()).run({"SET", "tunefarm:schema", "99"});
  EXPECT_THAT(run({"best", "scale"}).err, HasSubstr("has schema 99"));
}

TEST_F(Stores, OneCoordinatorHoldsTheSeatAndADeposedOneWritesNothing) {
  const PrivateServer server("tunefarm", TUNEFARM_BINARY);
  RedisStore first(server.address());
  std::optional<RedisStore> second(server.address());
  EXPECT_EQ(first.claim_seat(contact("first")).epoch, 1);
  const RedisStore::Claim refused = second->claim_seat(contact("second"));
  EXPECT_EQ(refused.epoch, 0);
  EXPECT_EQ(refused.holder.address(), "first");

  Redis(server.address()).run({"DEL", "tunefarm:seat"});  // as its time limit would
  EXPECT_EQ(second->claim_seat(contact("second")).epoch, 2);
  Batch batch;
  batch.fresh_tokens = {{"campaign", "token"}};
  EXPECT_THROW(first.commit(batch), StoreError);
  EXPECT_THROW(first.renew_seat(), StoreError);
  EXPECT_EQ(first.fresh_token("campaign"), "");

  Redis(server.address()).run({"PERSIST", "tunefarm:seat"});  // so that only its holder's end can free it
  second.reset();
  EXPECT_TRUE(eventually([&] { return first.claim_seat(contact("first")).epoch == 3; }));
}

TEST_F(Stores, AnUnlistedKeyIsTurnedAway) {
  const PrivateServer server("tunefarm", TUNEFARM_BINARY);
  const KeyPair listed = KeyPair::generate();
  wire::Member member;
  member.set_role(wire::Member::SUBMITTER);
  RedisStore(server.address()).add_member(listed.public_key, member);
  const Service service(server.address(), "tcp://127.0.0.1:*", KeyPair::generate());
  ASSERT_TRUE(eventually([&] { return service.active().has_value(); }));
  const auto invitation = [&](const KeyPair& keys) {
    return Invitation{service.active()->address(), service.active()->public_key(), keys};
  };
  wire::ToCoordinator watch;
  watch.set_watch(true);

  Connection stranger(invitation(KeyPair::generate()));
  EXPECT_TRUE(eventually([&] {
    stranger.send(watch);
    EXPECT_FALSE(stranger.receive(0));
    return stranger.turned_away();
  }));
  Connection guest(invitation(listed));
  ASSERT_TRUE(eventually([&] { return guest.send(watch); }));
  EXPECT_TRUE(guest.receive(60).value().has_submit_first());
  EXPECT_FALSE(stranger.receive(0));

  for (const auto& [keys, message] :
       {std::pair{KeyPair::generate(), "does not accept this worker's key"}, {listed, "does not allow"}}) {
    invitation(keys).write("invitation");
    const Ending worker =
        run({"worker", "--device", "opencl:0", "--invitation", "invitation", "--data-dir", "tunefarm"});
    EXPECT_EQ(worker.code, 1);
    EXPECT_THAT(worker.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace tunefarm::test
