// A data folder on a full or read-only disk, in a copy, and in the hands of root.
#include <sys/stat.h>

#include "db/offline_store.h"
#include "tests/support/folders.h"

namespace tunefarm::test {
namespace {

// The data folder is a small file system in a namespace of its own, which others reach through /proc.
class SmallDisk : public StoreFolder {
 protected:
  void SetUp() override {
    std::filesystem::create_directory("disk");
    mount_.emplace(ChildOptions{"unshare",
                                {"unshare", "-rm", "sh", "-c",
                                 "mount -t tmpfs -o size=4m none disk && touch mounted && until [ -e freeze "
                                 "]; do sleep 0.05; done && "
                                 "mount -o remount,ro disk && touch frozen && exec sleep 1h"}});
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists("mounted") || mount_->wait(0); }));
    TUNEFARM_REQUIRE(!mount_->wait(0), "this system allows no user namespaces");
    std::filesystem::create_directory_symlink(fmt::format("/proc/{}/cwd/disk", mount_->pid()), "tunefarm");
    stock();
    old_ = replay("mi250x.json", {"--strategy", "exhaustive"})["campaign"];
  }

  static void fill() {
    std::ofstream("tunefarm/filler") << std::string(size_t{4} << 20, 'x');
    ASSERT_EQ(std::filesystem::space("tunefarm").available, 0);
  }

  static void expect_all_reading_to_work(const std::vector<std::string>& right) {
    const Files before = files_in("tunefarm/");
    EXPECT_EQ(all_answers(), right);
    for (const Words& command :
         {Words{"best", "scale"}, Words{"report", "scale"}, Words{"compare", "scale", "scale"},
          Words{"members"}, Words{"prune", "--older-than", "1d", "--dry-run"},
          Words{"backup", "lab.backup"}}) {
      succeed(command);
    }
    succeed({"restore", "lab.backup", "--data-dir", "restored"});
    EXPECT_EQ(all_answers({"--data-dir", "restored"}), right);
    EXPECT_EQ(files_in("tunefarm/"), before);
    const Ending doctor = run({"doctor"});
    EXPECT_EQ(doctor.code, 1);
    EXPECT_THAT(doctor.out,
                AllOf(HasSubstr("reading needs no"), HasSubstr("the private store has 3 problem(s)")));
  }

  void expect_prune_to_give_room_back() const {
    const std::string profiles = succeed({"profiles", "--json"}).out;
    const uint64_t before = bytes_on_disk("tunefarm");
    EXPECT_EQ(succeed({"prune", "--campaign", old_, "--json"}).json()["campaigns"].size(), 1);
    EXPECT_LT(bytes_on_disk("tunefarm"), before * 3 / 4);
    EXPECT_TRUE(eventually([&] { return std::filesystem::space("tunefarm").available > before / 5; }));
    EXPECT_EQ(succeed({"profiles", "--json"}).out, profiles);
  }

  std::optional<Child> mount_;
  std::string old_;
};

TEST_F(SmallDisk, AFullOneIsReadAndBackedUp) {
  const std::vector<std::string> right = all_answers();
  fill();
  expect_all_reading_to_work(right);
  EXPECT_TRUE(fails(run({"import", "w6600.json"}), 1, "its disk is full, and `tunefarm prune` makes room"));
}

TEST_F(SmallDisk, AReadOnlyOneIsReadAndBackedUp) {
  const std::vector<std::string> right = all_answers();
  write({{"freeze", ""}});
  ASSERT_TRUE(eventually([] { return std::filesystem::exists("frozen"); }));
  expect_all_reading_to_work(right);
  EXPECT_TRUE(fails(run({"import", "w6600.json"}), 1, "Read-only file system"));
}

TEST_F(SmallDisk, PruneMakesRoomOnAFullOne) {
  std::filesystem::create_directory("spare");
  setenv("TMPDIR", (root_ / "spare").c_str(), 1);
  fill();
  expect_prune_to_give_room_back();
  EXPECT_TRUE(std::filesystem::is_empty("spare"));
}

TEST_F(SmallDisk, PruneLeavesARunningTuneAloneHoweverLittleRoomThereIs) {
  const Command& tuning = start({"tune", "--device", "replay:w6600.json", "--replay-delay", "1"});
  ASSERT_TRUE(says(tuning, "campaign "));
  std::ofstream("tunefarm/filler") << std::string(std::filesystem::space("tunefarm").available - (800 << 10),
                                                  'x');
  EXPECT_TRUE(fails(run({"prune", "--campaign", old_}), 1, "is using the store"));
}

TEST_F(SmallDisk, PruneMakesRoomWhileACoordinatorRuns) {
  coordinator();
  fill();
  expect_prune_to_give_room_back();
  std::filesystem::remove("tunefarm/filler");
  worker("a100.json");
  succeed(submit_a100({"--budget", "3", "--wait"}));
}

TEST_F(SmallDisk, PruneGivesRoomBackWithoutStoppingAServerThatHasEnough) {
  coordinator();
  const pid_t server = only("redis-server");
  expect_prune_to_give_room_back();
  EXPECT_EQ(only("redis-server"), server);
}

class DataFolder : public StoreFolder {};

TEST_F(DataFolder, APruneThatWasKilledWhileItMovedTheNewFilesInIsFinishedByTheNextCommand) {
  stock();
  const std::vector<std::string> right = all_answers();
  std::filesystem::create_directory("tunefarm/redis/replacement");
  copy_folder("tunefarm/redis/seal", "tunefarm/redis/replacement/seal");
  copy_folder("tunefarm/redis/appendonlydir", "tunefarm/redis/replacement/appendonlydir");
  std::filesystem::remove(kLogFile);
  EXPECT_EQ(all_answers(), right);
  succeed({"invite", "ann", "--role", "reader"});
  EXPECT_FALSE(std::filesystem::exists("tunefarm/redis/replacement"));
  EXPECT_EQ(all_answers(), right);
}

TEST_F(DataFolder, AStoreThatWaitsOnAnotherDiskIsNamedAndSoIsItsLoss) {
  stock();
  const std::vector<std::string> right = all_answers();
  copy_folder("tunefarm/redis", "tunefarm-store-1");
  write({{"tunefarm-store-1/folder.id", FolderId::of("tunefarm/redis").text()}});
  std::filesystem::create_directory_symlink(root_ / "tunefarm-store-1", "tunefarm/redis/replacement");
  std::filesystem::remove(kLogFile);
  EXPECT_THAT(succeed({"profiles"}).err, HasSubstr("which a restart may delete"));
  std::filesystem::rename("tunefarm-store-1", "aside");
  for (const Words& command : {Words{"profiles"}, Words{"import", "k40.json"}})
    EXPECT_TRUE(fails(run(command), 1, "where `prune` had put the store, and that is gone"));
  std::filesystem::rename("aside", "tunefarm-store-1");
  EXPECT_EQ(all_answers(), right);
}

TEST_F(DataFolder, ALabOfTheFirstReleaseKeepsItsKeysUntilItsCoordinatorIsReplaced) {
  Command& first = coordinator();
  first.process().kill();
  first.finish();
  std::filesystem::remove("tunefarm/keys/folder.id");
  Redis(PrivateServer("tunefarm", TUNEFARM_BINARY).address()).run({"DEL", "tunefarm:folder"});
  const std::string key = bytes_of("tunefarm/keys/worker.key");
  const std::string members = succeed({"members"}).out;
  replay("a100.json", {"--budget", "2"});
  EXPECT_EQ(bytes_of("tunefarm/keys/worker.key"), key);
  EXPECT_EQ(succeed({"members"}).out, members);

  copy_folder("tunefarm", "copy");
  coordinator();
  succeed({"status"});
  EXPECT_TRUE(says(start({"status", "--data-dir", "copy"}), "no coordinator has run with this data folder"));
}

TEST_F(DataFolder, ReadingMakesNoFolder) {
  EXPECT_EQ(succeed({"profiles"}).out, "No profiles.\n");
  EXPECT_FALSE(std::filesystem::exists("tunefarm"));
}

TEST_F(DataFolder, ACopyIsAStoreOfItsOwn) {
  coordinator();
  const Words copy{"--data-dir", "copy"};
  const Words submitter = invite("submitter");
  const std::string campaign = succeed(submit_a100()).json()["campaign"];
  copy_folder("tunefarm", "copy");
  Command& early = start(Words{"cancel", campaign} + copy);
  EXPECT_TRUE(says(early, "is a copy of another data folder"));
  EXPECT_TRUE(says(early, "no coordinator has run with this data folder"));

  // The copy's own coordinator has the campaign too, and cancels only that.
  const Port own_port;
  Command& own = start(Words{"coordinator", "--listen", own_port.url("tcp")} + copy);
  EXPECT_EQ(early.finish().code, 0);
  EXPECT_EQ(succeed(Words{"status", "--json"} + copy).json()["campaigns"][0]["state"], "cancelled");
  EXPECT_THAT(bytes_of("copy/keys/submitter.invitation"), Not(HasSubstr(port_.url("tcp"))));
  EXPECT_NE(bytes_of("copy/keys/submitter.key"), bytes_of("tunefarm/keys/submitter.key"));
  EXPECT_EQ(succeed(Words{"members", "--json"} + copy).json()["members"].size(), 3);
  own.process().kill();
  EXPECT_TRUE(says(start(Words{"pause", campaign} + copy), "cannot be reached"));
  EXPECT_EQ(succeed(Words{"status", "--json"} + submitter).json()["campaigns"][0]["state"], "running");
}

TEST_F(DataFolder, ACopyDoesNotUseTheOriginalsRedisServer) {
  const OutsideRedis server({});
  coordinator(server.flags());
  invite("reader");
  copy_folder("tunefarm", "copy");
  const Ending revoked = run({"revoke", "reader", "--data-dir", "copy"});
  EXPECT_TRUE(fails(revoked, 2, "unknown member"));
  EXPECT_THAT(revoked.err, HasSubstr("give --redis to use that server"));
  succeed({"revoke", "reader"});
}

TEST_F(DataFolder, AMovedOneKeepsItsLabAndACopyKeepsTheInvitations) {
  Command& first = coordinator();
  const Words reader = invite("reader");
  std::filesystem::rename("tunefarm", "moved");
  succeed({"status", "--data-dir", "moved"});
  first.process().signal(SIGTERM);
  first.finish();
  copy_folder("moved", "tunefarm");
  coordinator();
  succeed(Words{"status"} + reader);
}

TEST_F(DataFolder, ACopyThatTookTheSealAMomentAfterTheLogSaysWhatItLacks) {
  coordinator();
  succeed({"import", "a100.json"});
  copy_folder("tunefarm", "copy");
  succeed({"import", "k40.json", "--name", "later"});
  ASSERT_TRUE(eventually([] {
    if (std::filesystem::exists("tunefarm/redis/seal")) copy_folder("tunefarm/redis/seal", "copy/redis/seal");
    return !run({"profiles", "--data-dir", "copy"}).err.empty();
  }));
  EXPECT_THAT(succeed({"best", "toy", "--model", "NVIDIA A100", "--data-dir", "copy"}).err,
              HasSubstr("copied while in use"));
  succeed({"import", "k40.json", "--data-dir", "copy"});
  EXPECT_EQ(succeed({"profiles", "--data-dir", "copy"}).err, "");
}

TEST_F(DataFolder, RootLeavesNothingThatLocksItsOwnerOut) {
  TUNEFARM_REQUIRE(geteuid() == 0, "it takes root to act as two users");
  const Account owner{54321, 54321};
  std::filesystem::permissions(root_, std::filesystem::perms(0755));
  for (const auto& entry : std::filesystem::directory_iterator(root_))
    permissions(entry, std::filesystem::perms(0644));
  std::filesystem::create_directory("home");
  ASSERT_EQ(chown("home", owner.user, owner.group), 0);
  const Words store{"--data-dir", "home/share/tunefarm"};
  const auto as_owner = [&](const Words& words) { return Command(words + store, -1, owner).finish(); };
  const auto expect_all_to_be_the_owners = [&] {
    for (const auto& entry : std::filesystem::recursive_directory_iterator("home")) {
      struct stat status {};
      EXPECT_TRUE(lstat(entry.path().c_str(), &status) != 0 || status.st_uid == owner.user) << entry.path();
    }
  };

  const std::string campaign = succeed(tune_scale() + store).json()["campaign"];
  expect_all_to_be_the_owners();
  Command& service = coordinator(store);
  EXPECT_EQ(as_owner({"status"}).code, 0);
  EXPECT_EQ(as_owner({"import", "a100.json"}).code, 0);
  service.process().kill();
  for (const Words& command :
       {Words{"doctor"}, Words{"prune", "--campaign", campaign}, Words{"backup", "lab.backup"},
        Words{"restore", "lab.backup", "--replace"}, Words{"invite", "ann", "--role", "reader"}}) {
    succeed(command + store);
    expect_all_to_be_the_owners();
  }
  EXPECT_THAT(as_owner({"profiles"}).out, AllOf(HasSubstr("scale"), HasSubstr("toy")));

  // What an earlier release has left is given back, and a link leads root to nothing else.
  ASSERT_EQ(chown("home/share/tunefarm/redis/seal", 0, 0), 0);
  std::filesystem::create_symlink(root_ / "scale.toml", "home/share/tunefarm/redis/link");
  EXPECT_TRUE(fails(as_owner({"profiles"}), 1, "seal: Permission denied"));
  succeed(Words{"repair"} + store);
  EXPECT_EQ(as_owner({"import", "k40.json"}).code, 0);
  struct stat outside {};
  ASSERT_EQ(stat("scale.toml", &outside), 0);
  EXPECT_EQ(outside.st_uid, 0);
}

}  // namespace
}  // namespace tunefarm::test
