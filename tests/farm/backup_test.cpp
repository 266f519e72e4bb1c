#include "common/gzip.h"
#include "db/backup_file.h"
#include "tests/support/stocked.h"

namespace tunefarm::test {
namespace {

class Backups : public Stocked {
 protected:
  // Of a store of this schema with one log, of so many items of a kilobyte.
  static void write_backup_of(const std::string& path, const std::string& schema, int items) {
    BackupWriter file(path);
    file.add({BackupFrame::Kind::kString, "tunefarm:schema", {schema}});
    for (int i = 0; i < items; ++i)
      file.add({BackupFrame::Kind::kList, "tunefarm:log:x", {std::string(1000, 'x')}});
    file.finish();
  }
};

TEST_F(Backups, BackupWipeRestoreGivesTheSameAnswers) {
  const Words tune = tune_scale() + Words{"--size", "n=100", "--size", "n=50000"};
  const Json tuned = succeed(tune).json();
  succeed({"pin", "scale", "--config", "BLOCK=32", "--size", "n=9"});
  succeed({"import", "a100.json", "k40.json"});
  succeed({"invite", "guest", "--role", "reader", "--output", "guest.invitation"});
  const std::vector<Words> questions{{"scale", "--size", "n=100"},
                                     {"scale", "--size", "n=9"},
                                     {"scale", "--size", "n=3333", "--portfolio"},
                                     Words{"scale"} + described("ibm", "cpu", "power9"),
                                     Words{"toy"} + described("nvidia", "gpu", "hopper")};
  const std::vector<Json> before = answers(questions);
  const auto stored = contents();
  const Json written = succeed({"backup", "lab.backup", "--json"}).json();
  EXPECT_EQ(written["profiles"], 4);
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status("lab.backup").permissions(), perms::owner_read | perms::owner_write);

  std::filesystem::remove_all("tunefarm");
  EXPECT_TRUE(fails(run({"backup", "lab.backup"}), 1, "is empty"));
  EXPECT_EQ(succeed({"restore", "lab.backup", "--json"}).json(), written);
  EXPECT_TRUE(contents() == stored);
  EXPECT_EQ(answers(questions), before);
  EXPECT_EQ(column(succeed(tune).result(), "/time_ms"), column(tuned["results"][0], "/time_ms"));

  const OutsideRedis outside({});
  outside.ask({"SET", "another program's", "key"});
  succeed(Words{"restore", "lab.backup", "--replace"} + outside.flags());
  EXPECT_EQ(answers(questions, outside.flags()), before);
  EXPECT_EQ(outside.ask({"GET", "another program's"}).text, "key");
  succeed(Words{"backup", "again.backup"} + outside.flags());
  succeed({"restore", "again.backup", "--data-dir", "third"});
  EXPECT_TRUE(contents("third") == stored);
}

TEST_F(Backups, OneFromARunningCampaignCarriesOnAndNoCoordinatorIsRestoredOver) {
  const Words search{"--budget", "40", "--seed", "3"};
  Command& first = coordinator();
  worker("a100.json", "0.3", invite("worker"));
  succeed(submit_a100(search));
  ASSERT_TRUE(has_done(3));
  succeed({"backup", "lab.backup"});
  EXPECT_TRUE(fails(run({"restore", "lab.backup", "--replace"}), 1, "a coordinator on"));
  first.process().signal(SIGTERM);
  first.finish();

  // On another machine, where the old invitations hold.
  const Words moved{"--data-dir", "moved"};
  succeed(Words{"restore", "lab.backup"} + moved);
  coordinator(moved);
  worker("a100.json", "0", {"--invitation", "worker.invitation"});
  EXPECT_EQ(column(succeed(submit_a100(search) + moved + Words{"--wait"}).result(), "/config"),
            trials_alone("a100.json", search));
}

TEST_F(Backups, DataAndKeysAreReplacedOnlyWhenAskedFor) {
  succeed({"import", "a100.json"});
  invite("worker");
  succeed({"backup", "lab.backup"});
  succeed({"backup", "shared.backup", "--no-keys"});
  const auto backed_up = contents();
  const std::string secret = backed_up.at("tunefarm:secret").at(0);
  EXPECT_THAT(gunzip(bytes_of("lab.backup"), 1 << 28, {}), HasSubstr(secret));
  EXPECT_THAT(gunzip(bytes_of("shared.backup"), 1 << 28, {}),
              AllOf(Not(HasSubstr(secret)), Not(HasSubstr("members"))));

  succeed({"revoke", "worker"});
  succeed({"import", "k40.json", "--name", "later"});
  const auto changed = contents();
  EXPECT_TRUE(fails(run({"restore", "lab.backup"}), 1, "--replace"));
  EXPECT_TRUE(fails(run({"restore", "shared.backup", "--replace", "--replace-keys"}), 2, "no keys"));
  EXPECT_TRUE(contents() == changed);
  EXPECT_THAT(succeed({"restore", "lab.backup", "--replace"}).err, HasSubstr("keeps its own keys"));
  EXPECT_EQ(run({"best", "later", "--model", "NVIDIA Tesla K40m"}).code, 1);
  EXPECT_EQ(contents()["tunefarm:members-version"], changed.at("tunefarm:members-version"));
  succeed({"restore", "lab.backup", "--replace", "--replace-keys"});
  EXPECT_TRUE(contents() == backed_up);
}

TEST_F(Backups, ABadFileIsRefusedWithItsCauseBeforeAnythingChanges) {
  succeed({"import", "a100.json"});
  succeed({"backup", "lab.backup"});
  const auto before = contents();
  const std::string packed = bytes_of("lab.backup");
  const std::string plain = gunzip(packed, 1 << 28, {});
  std::string flipped = packed;
  flipped[packed.size() / 2] ^= 1;
  write_backup_of("later.backup", "2", 1);
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {gzip(replaced(plain, "backup 1", "backup 2")), "backup of version 2"},
           {bytes_of("later.backup"), "schema 2"},
           {packed.substr(0, packed.size() / 2), "cut short"},
           {packed.substr(0, packed.size() - 1), "cut short"},
           {gzip(plain.substr(0, plain.size() - 45)), "cut short"},
           {flipped, "damaged"},
           {gzip(replaced(plain, "A100", "A101")), "checksum"},
           {packed + packed, "after its end"},
           {"", "empty"},
           {succeed({"export"}).out, "a bundle is for `import`"}}) {
    write({{"bad.backup", bytes}});
    EXPECT_TRUE(fails(run({"restore", "bad.backup", "--replace"}), 2, cause));
  }
  EXPECT_TRUE(fails(run({"restore", "missing.backup"}), 2, "No such file"));
  EXPECT_TRUE(fails(run({"import", "lab.backup"}), 2, "`tunefarm restore`"));
  EXPECT_TRUE(fails(run({"backup", "scale.toml"}), 2, "is no backup"));
  EXPECT_EQ(bytes_of("scale.toml"), kScaleToml);
  EXPECT_TRUE(contents() == before);
  write({{"unpacked.backup", plain}});
  succeed({"restore", "unpacked.backup", "--check"});
}

TEST_F(Backups, ARestoreThatIsKilledOrRunsOutOfRoomLosesNothing) {
  const OutsideRedis server({});
  const RedisAddress address = RedisAddress::parse(server.flags()[1]);
  succeed(Words{"import", "a100.json"} + server.flags());
  const auto before = contents(address);
  write_backup_of("large.backup", "1", 40'000);
  const Words restore = Words{"restore", "large.backup", "--replace"} + server.flags();
  const std::string staged = "tunefarm:restoring:tunefarm:log:x";

  server.ask({"CONFIG", "SET", "maxmemory", "16mb"});
  EXPECT_TRUE(fails(run(restore), 1, "OOM"));
  EXPECT_TRUE(contents(address) == before);

  server.ask({"CONFIG", "SET", "maxmemory", "0"});
  Command& killed = start(restore);
  Redis watcher(address);
  while (watcher.run({"EXISTS", staged}).integer == 0) ASSERT_FALSE(killed.process().wait(0));
  killed.process().kill();
  auto after = contents(address);
  std::erase_if(after, [](const auto& entry) { return entry.first.starts_with("tunefarm:restoring:"); });
  EXPECT_TRUE(after == before);

  succeed(restore);
  EXPECT_EQ(server.ask({"LLEN", "tunefarm:log:x"}).integer, 40'000);
  EXPECT_EQ(server.ask({"EXISTS", staged, "tunefarm:profiles:toy"}).integer, 0);
}

}  // namespace
}  // namespace tunefarm::test
