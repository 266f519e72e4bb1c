// One data folder under every supported server.
#include "db/server_program.h"
#include "tests/support/folders.h"

namespace tunefarm::test {
namespace {

// tests/servers installs all but Debian's.
class Servers : public StoreFolder {
 protected:
  void SetUp() override {
    for (const char* server : {"redis-6.2", "redis-8", "valkey-9"})
      TUNEFARM_REQUIRE(std::filesystem::exists(folder_ / server),
                       "tests/servers has not installed the other servers");
  }
  ~Servers() override { use(""); }

  // No name is Debian's Redis 7.
  void use(const std::string& server) const {
    setenv("PATH", ((server.empty() ? "" : (folder_ / server / "bin:").string()) + path_).c_str(), 1);
  }

  // Release e5c1650 ran the server with its usual settings, and kept no seal.
  static void write_as_released(const std::string& folder, bool is_rewritten) {
    std::filesystem::create_directories(folder + "/redis");
    const OutsideRedis server({"--dir", folder + "/redis", "--appendonly", "yes", "--appendfsync", "always"});
    ASSERT_TRUE(eventually([&] { return run(Words{"profiles"} + server.flags()).code == 0; }));
    succeed(Words{"restore", "lab.backup"} + server.flags());
    if (is_rewritten) {
      ASSERT_TRUE(rewrite_files(RedisAddress::parse(server.flags()[1])));
    }
    server.ask({"SET", "tunefarm:rewrite", "so that commands follow the dump"});
  }

  const std::filesystem::path folder_ = std::filesystem::path(TUNEFARM_BINARY).parent_path() / "servers";
  const std::string path_ = std::getenv("PATH");
};

TEST_F(Servers, EachInTurnWritesAndRewritesOneFolderAndNothingIsLost) {
  stock();
  const std::vector<std::pair<std::string, std::string>> turns{
      {"redis-8", "Redis 8"}, {"", "Redis 7"},          {"valkey-9", "Valkey 9"},
      {"redis-8", "Redis 8"}, {"valkey-9", "Valkey 9"}, {"", "Redis 7"}};
  std::vector<std::string> right = all_answers();
  auto records = contents();
  int seed = 0;
  for (const auto& [server, name] : turns) {
    SCOPED_TRACE(name);
    use(server);
    ASSERT_THAT(ServerProgram::find().name, testing::StartsWith(name));
    EXPECT_EQ(all_answers(), right);
    EXPECT_EQ(contents(), records);
    replay("mi250x.json", {"--budget", "5", "--seed", std::to_string(++seed)});
    records = contents();
    ASSERT_TRUE(rewrite_files(PrivateServer("tunefarm", TUNEFARM_BINARY).address()));
    EXPECT_EQ(contents(), records);
    succeed({"import", "w6600.json", "--name", "by" + std::to_string(seed)});
    right = all_answers();
    records = contents();
  }
  EXPECT_EQ(Json::parse(right[0])["profiles"].size(), 4 + turns.size());
}

TEST_F(Servers, Redis6IsRefusedByNameAndChangesNothing) {
  stock();
  const Files before = files_in("tunefarm/redis");
  use("redis-6.2");
  for (const Words& command :
       {Words{"best", "scale"}, tune_scale(), Words{"import", "a100.json"}, Words{"repair"},
        Words{"prune", "--older-than", "1s"}, Words{"coordinator", "--listen", port_.url("tcp")}}) {
    EXPECT_TRUE(fails(run(command), 1, "redis-6.2/bin/redis-server is Redis 6.2")) << command[0];
  }
  EXPECT_THAT(run({"doctor"}).out, HasSubstr("is Redis 6.2"));
  EXPECT_EQ(files_in("tunefarm/redis"), before);
}

TEST_F(Servers, Redis8StartsWhereTheLocaleIsMissing) {
  use("redis-8");
  unsetenv("LC_ALL");
  setenv("LANG", "xx_XX.UTF-8", 1);
  succeed({"import", "a100.json"});
  EXPECT_THAT(succeed({"profiles"}).out, HasSubstr("NVIDIA A100"));
}

TEST_F(Servers, ValkeyIsFoundUnderItsOwnName) {
  std::filesystem::create_directory("bin");
  std::filesystem::create_symlink(folder_ / "valkey-9/bin/valkey-server", "bin/valkey-server");
  setenv("PATH", (root_ / "bin").c_str(), 1);
  succeed({"import", "a100.json"});
  std::filesystem::remove("bin/valkey-server");
  EXPECT_TRUE(fails(run({"profiles"}), 1, "neither redis-server nor valkey-server is on PATH"));
}

TEST_F(Servers, AFolderOfTheFirstReleaseOpensWholeWhicheverServerWroteIt) {
  stock();
  succeed({"backup", "lab.backup"});
  const std::vector<std::string> right = all_answers();
  for (const std::string server : {"", "redis-6.2", "redis-8", "valkey-9"}) {
    for (const bool is_rewritten : {false, true}) {
      const Words store{"--data-dir", random_token()};
      SCOPED_TRACE(server + (is_rewritten ? ", rewritten" : ""));
      use(server);
      write_as_released(store[1], is_rewritten);
      use("");
      // A dump of a newer server needs that server once.
      if (is_rewritten && (server == "redis-8" || server == "valkey-9")) {
        const Files before = files_in(store[1] + "/redis/appendonlydir");
        EXPECT_TRUE(fails(run(Words{"import", "k40.json"} + store), 1,
                          server == "redis-8" ? "once with Redis 8" : "once with Valkey 9"));
        EXPECT_EQ(files_in(store[1] + "/redis/appendonlydir"), before);
        use(server);
        succeed(Words{"repair"} + store);
        use("");
      }
      EXPECT_EQ(all_answers(store), right);
      succeed(Words{"invite", "ann", "--role", "reader"} + store);
      EXPECT_TRUE(std::filesystem::exists(store[1] + "/redis/seal"));
      EXPECT_EQ(all_answers(store), right);
    }
  }
}

TEST_F(Servers, DamageToAFolderOfTheFirstReleaseIsNamedAsFarAsItShows) {
  stock();
  succeed({"backup", "lab.backup"});
  write_as_released("cut", false);
  const std::string log = "cut/redis/appendonlydir/appendonly.aof.1.incr.aof";
  std::filesystem::resize_file(log, bytes_of(log).find("FACTOR"));
  const std::string evidence = bytes_of(log);
  EXPECT_THAT(succeed({"doctor", "--data-dir", "cut"}).out,
              testing::ContainsRegex("warning +Redis .*cut short"));
  const std::filesystem::path kept =
      succeed({"repair", "--json", "--data-dir", "cut"}).json()["evidence"].get<std::string>();
  EXPECT_EQ(bytes_of(kept / "appendonly.aof.1.incr.aof"), evidence);

  write_as_released("emptied", true);
  std::filesystem::resize_file("emptied/redis/appendonlydir/appendonly.aof.2.base.rdb", 0);
  EXPECT_TRUE(fails(run({"profiles", "--data-dir", "emptied"}), 1, "is no dump"));

  write_as_released("changed", false);
  const std::string other = replaced(log, "cut", "changed");
  change_byte(other, bytes_of(other).find("FACTOR 2") + 7, 1);
  EXPECT_TRUE(fails(run({"export", "--data-dir", "changed"}), 1, "has changed"));
  EXPECT_THAT(succeed({"repair", "--data-dir", "changed"}).out,
              HasSubstr("a stored file of 'scale.toml' has changed"));
}

}  // namespace
}  // namespace tunefarm::test
