// Damage to a private store is noticed and named, and costs no more than it must.
#include "common/random.h"
#include "db/files/seal.h"
#include "db/server_program.h"
#include "tests/support/folders.h"

namespace tunefarm::test {
namespace {

class Damage : public StoreFolder {
 protected:
  static void cut_in_half(const std::string& path) {
    std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  }

  // Waits until the seal holds what the log holds now.
  static void await_seal() {
    const uintmax_t size = std::filesystem::file_size(kLogFile);
    ASSERT_TRUE(eventually([&] {
      const auto seal =
          std::filesystem::exists(kSealFile) ? store_files::parse_seal(bytes_of(kSealFile)) : std::nullopt;
      return seal && seal->files_size() > 1 && !seal->files(1).pieces().empty() &&
             seal->files(1).pieces().rbegin()->end() >= size;
    }));
  }

  static constexpr const char* kSealFile = "tunefarm/redis/seal";
};

// Each profile that is left is one that the whole store had, and can be exported.
void expect_no_invented_profile(const Json& left, const Json& whole) {
  for (const Json& profile : left["profiles"]) {
    const auto is_it = [&](const Json& other) {
      return other["problem"] == profile["problem"] && other["config"] == profile["config"] &&
             other["time_ms"] == profile["time_ms"];
    };
    EXPECT_TRUE(profile["state"] == "unfinished" || std::ranges::any_of(whole["profiles"], is_it)) << profile;
  }
}

TEST_F(Damage, AtEachOf200PlacesTheAnswersAreRightOrItIsNamed) {
  // The rewrite puts the first campaign into the base file, so that both kinds of file hold results.
  succeed(tune_scale());
  ASSERT_TRUE(rewrite_files(PrivateServer("tunefarm", TUNEFARM_BINARY).address()));
  stock();
  const std::vector<std::string> right = all_answers();
  const Words copy{"--data-dir", "copy"};
  const std::vector<std::string> targets{
      "seal", "appendonlydir/appendonly.aof.manifest", "appendonlydir/appendonly.aof.2.base.aof",
      "appendonlydir/appendonly.aof.2.incr.aof", "appendonlydir/appendonly.aof.2.incr.aof"};
  Random random(19);
  size_t named = 0;
  for (size_t place = 0; place < 200 && !HasFailure(); ++place) {
    copy_folder("tunefarm", "copy");
    const std::string& target = targets[place % targets.size()];
    const std::string path = "copy/redis/" + target;
    const std::string bytes = bytes_of(path);
    size_t at = random.below(bytes.size());
    const uint64_t kind = random.below(3);
    // A file that is cut between two transactions is a valid one to Redis.
    if (const size_t boundary = bytes.rfind("*1\r\n$5\r\nMULTI", at);
        kind == 0 && boundary != std::string::npos)
      at = boundary;
    if (kind == 2) {
      change_byte(path, at, static_cast<char>(1 + random.below(255)));
    } else {
      std::filesystem::resize_file(path, at);
    }
    SCOPED_TRACE(fmt::format("{} {} at {}", target, kind == 2 ? "changed" : "cut", at));

    const Files evidence = files_in("copy/redis");
    const Ending listed = run(Words{"profiles", "--json"} + copy);
    if (listed.code == 0) {
      EXPECT_EQ(all_answers(copy), right);
      continue;
    }
    ++named;
    for (const Ending& ending :
         {listed, run(Words{"export"} + copy), run(Words{"import", "mi250x.json"} + copy)}) {
      EXPECT_TRUE(fails(ending, 1, "is damaged"));
      EXPECT_THAT(ending.err, AllOf(HasSubstr(target), HasSubstr("tunefarm repair")));
    }
    ASSERT_EQ(files_in("copy/redis"), evidence);

    const std::filesystem::path kept =
        succeed(Words{"repair", "--json"} + copy).json()["evidence"].get<std::string>();
    EXPECT_EQ(bytes_of(kept / std::filesystem::path(target).filename()), evidence.at(target));
    if (!target.ends_with(".aof")) {
      EXPECT_EQ(all_answers(copy), right);
    } else {
      expect_no_invented_profile(succeed(Words{"profiles", "--json"} + copy).json(), Json::parse(right[0]));
    }
  }
  EXPECT_GT(named, 190);
}

TEST_F(Damage, AFileThatIsCutInHalfFailsDoctorAndTheCampaignsCanBeRunAgain) {
  stock();
  const Json winner = succeed({"best", "toy", "--device", "replay:a100.json", "--json"}).json()["config"];
  cut_in_half(kLogFile);
  const Ending doctor = run({"doctor"});
  EXPECT_EQ(doctor.code, 1);
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("is cut short"), HasSubstr("Lost: what was stored from 20")));
  for (const Words& command :
       {Words{"coordinator", "--listen", port_.url("tcp")}, tune_scale(), Words{"backup", "bad.backup"}})
    EXPECT_TRUE(fails(run(command), 1, "is cut short"));

  EXPECT_THAT(succeed({"repair"}).out, HasSubstr("The damaged files are in"));
  EXPECT_THAT(succeed({"doctor"}).out, HasSubstr("damaged files were set aside"));
  stock();
  EXPECT_EQ(succeed({"best", "toy", "--device", "replay:a100.json", "--json"}).json()["config"], winner);
  EXPECT_EQ(succeed({"repair"}).out, "The store is sound.\n");
}

TEST_F(Damage, AChangedByteCostsOnlyTheRecordsAroundIt) {
  stock();
  const std::vector<std::string> right = all_answers();
  change_byte(kLogFile, bytes_of(kLogFile).find("FACTOR 2") + 7, 1);
  EXPECT_TRUE(fails(run({"export"}), 1, "has changed between bytes"));
  succeed({"repair"});
  EXPECT_EQ(succeed(questions()[3]).out, right[3]);
  EXPECT_EQ(succeed(questions()[4]).out, right[4]);
  EXPECT_THAT(succeed({"export"}).out, Not(HasSubstr("FACTOR 3")));
}

TEST_F(Damage, AMissingSealIsNamedAndTheFilesAreKept) {
  stock();
  std::filesystem::remove(kSealFile);
  std::filesystem::resize_file(kLogFile, 0);
  EXPECT_THAT(succeed({"profiles"}).err, HasSubstr("its seal is missing"));
  EXPECT_THAT(succeed({"doctor"}).out, testing::ContainsRegex("warning +Redis .*its seal is missing"));
  EXPECT_THAT(succeed({"repair"}).out,
              AllOf(HasSubstr("its seal is missing"), HasSubstr("The damaged files are in")));
  EXPECT_EQ(succeed({"profiles"}).err, "");
}

TEST_F(Damage, ACopyOfARunningStoreThatIsCutLaterIsDamaged) {
  coordinator();
  stock();
  await_seal();
  copy_folder("tunefarm", "copy");
  const std::string log = replaced(kLogFile, "tunefarm", "copy");
  std::filesystem::resize_file(log, bytes_of(log).find("*1\r\n$5\r\nMULTI", 1000));
  last_write_time(log, std::filesystem::last_write_time(log) + std::chrono::minutes(1));
  EXPECT_TRUE(fails(run({"profiles", "--data-dir", "copy"}), 1, "is cut short"));
}

TEST_F(Damage, ABackupIsRestoredOverItAndTheEvidenceStays) {
  stock();
  const std::vector<std::string> right = all_answers();
  succeed({"backup", "lab.backup"});
  std::filesystem::remove_all("tunefarm/redis/appendonlydir");
  EXPECT_TRUE(fails(run({"restore", "lab.backup"}), 1, "is missing"));
  EXPECT_THAT(succeed({"restore", "lab.backup", "--replace"}).err, HasSubstr("its files are kept in"));
  EXPECT_EQ(all_answers(), right);
}

TEST_F(Damage, ALastRecordThatACrashHasCutShortIsHarmless) {
  stock();
  const std::vector<std::string> right = all_answers();
  const std::string torn =
      "*1\r\n$5\r\nMULTI\r\n*2\r\n$3\r\nDEL\r\n$16\r\ntunefarm:current\r\n*1\r\n$4\r\nEXEC\r\n";
  for (const std::string& end :
       {torn.substr(0, 2), torn.substr(0, 15), torn.substr(0, 40), torn.substr(0, torn.size() - 1),
        torn.substr(0, 40) + std::string(100, '\0'), std::string(5000, '\0')}) {
    std::ofstream(kLogFile, std::ios::app | std::ios::binary) << end;
    EXPECT_EQ(succeed({"profiles", "--json"}).err, "");
    EXPECT_THAT(succeed({"invite", random_token(), "--role", "reader", "--address", port_.url("tcp")}).err,
                IsEmpty());
    EXPECT_EQ(all_answers(), right);
  }
}

TEST_F(Damage, AStoreWhoseProcessesWereKilledIsSealedAllTheSame) {
  Command& service = coordinator();
  stock();
  const std::vector<std::string> right = all_answers();
  await_seal();
  for (const char* process : {"tunefarm supervise-store", "redis-server"}) kill(only(process), SIGSTOP);
  service.process().kill();
  for (const auto& process : processes()) kill(process.first, SIGKILL);
  EXPECT_EQ(all_answers(), right);
  cut_in_half(kLogFile);
  EXPECT_TRUE(fails(run({"profiles"}), 1, "is cut short"));
}

TEST_F(Damage, FilesThatAreDamagedUnderARunningServerAreWrittenAnewFromItsMemory) {
  for (const bool is_cut : {true, false}) {
    std::filesystem::remove_all("tunefarm");
    Command& service = coordinator();
    stock();
    const std::vector<std::string> right = all_answers();
    await_seal();
    if (is_cut) {
      cut_in_half(kLogFile);
      ASSERT_TRUE(eventually([] { return !std::filesystem::exists(kLogFile); }));
    } else {
      change_byte(kLogFile, 1000, 1);
      EXPECT_EQ(run({"doctor"}).code, 1);
    }
    service.process().signal(SIGTERM);
    EXPECT_EQ(service.finish().code, 0);
    ASSERT_TRUE(eventually([&] { return processes().empty(); }));
    EXPECT_EQ(all_answers(), right);
    EXPECT_THAT(succeed({"doctor"}).out, HasSubstr("damaged files were set aside"));
  }
}

TEST_F(Damage, AChangedSourceIsNeitherExportedNorRunFromAnyServer) {
  const OutsideRedis server({});
  succeed(tune_scale() + server.flags());
  server.ask({"HSET", "tunefarm:files", hash_of(kScaleKernel), replaced(kScaleKernel, "i < n", "i > n")});
  for (const Words& command : {Words{"export"}, Words{"recheck", "scale"}, Words{"best", "scale"}})
    EXPECT_TRUE(fails(run(command + server.flags()), 1,
                      "its copy of 'scale.cl', a file of 'scale.toml', has changed"));
  EXPECT_EQ(run(Words{"doctor"} + server.flags()).code, 1);
  succeed(tune_scale() + server.flags());
  EXPECT_THAT(succeed(Words{"export"} + server.flags()).out, HasSubstr("i < n"));
}

TEST_F(Damage, ACoordinatorWhoseFolderIsDeletedSaysSoAndFinishesNothing) {
  Command& service = coordinator();
  const Command& busy = worker("a100.json", "0.4", invite("worker"));
  Command& waiting = start(submit_a100({"--wait", "--budget", "150"}) + invite("submitter"));
  ASSERT_TRUE(has_done(2));
  ASSERT_TRUE(eventually([] {
    std::error_code busy_writing;
    std::filesystem::remove_all("tunefarm", busy_writing);
    return !busy_writing;
  }));
  EXPECT_TRUE(fails(service.finish(), 1, "deleted while it was in use"));
  EXPECT_TRUE(fails(waiting.finish(), 1, "deleted while it was in use"));
  EXPECT_TRUE(says(busy, "deleted while it was in use"));
  EXPECT_FALSE(std::filesystem::exists("tunefarm"));
}

}  // namespace
}  // namespace tunefarm::test
