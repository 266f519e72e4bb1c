// A coordinator service with workers that come and go, through the commands of its users.
#include <sys/file.h>

#include "tests/support/lab.h"

namespace tunefarm::test {
namespace {

using testing::ContainsRegex;
using testing::Eq;
using testing::UnorderedElementsAre;

std::vector<std::string> models_in(const Ending& ending) {
  std::vector<std::string> models;
  const Json answer = ending.json();
  for (const Json& result : answer.at("results")) models.push_back(result["device"]["model"]);
  return models;
}

TEST_F(Lab, OneCampaignGivesFourWinnersByTheTrialsOfFourLoneRuns) {
  coordinator();
  for (const auto& [file, model] : models_)
    ASSERT_TRUE(says(worker(file, "0.02", {"--workers", "2"}), "working for", 2));
  const Words search{"--seed", "7", "--budget", "80"};
  const Ending ending = run(Words{"submit", "a100.json", "--wait", "--json"} + search);
  ASSERT_EQ(ending.code, 0) << ending.err;
  const Json results = ending.findings();
  ASSERT_EQ(results.size(), 4);
  for (const Json& result : results) {
    const std::string model = result["device"]["model"];
    const std::string file = std::ranges::find(models_, model, &Files::value_type::second)->first;
    EXPECT_THAT(ending.err, ContainsRegex("tuning on " + model + "[^\n]*, with 2 workers"));
    EXPECT_EQ(column(result, "/config"), trials_alone(file, search)) << model;
    const Json best = run({"best", "toy", "--device", "replay:" + file, "--json"}).json();
    EXPECT_EQ(best["time_ms"], result["best"]["time_ms"]);
    EXPECT_EQ(best["finished"], true);
  }
  EXPECT_EQ(run(Words{"submit", "a100.json", "--wait", "--json"} + search).findings(), results);
}

TEST_F(Lab, TheSameSubmissionCollectsTheWinnersOfClassesThatHaveLeft) {
  coordinator();
  worker("a100.json");
  Command& leaver = worker("k40.json");
  const Words submit{"submit", "a100.json", "--strategy", "exhaustive", "--wait", "--json"};
  const Json results = run(submit).findings();
  ASSERT_EQ(results.size(), 2);
  leaver.process().signal(SIGTERM);
  ASSERT_TRUE(shows("/workers", testing::SizeIs(1)));
  EXPECT_EQ(run(submit).findings(), results);
}

TEST_F(Lab, LookingInOnACampaignChangesNothingOfIt) {
  coordinator();
  worker("a100.json", "1");
  run({"submit", "a100.json", "--budget", "150", "--priority", "50", "--follow"});
  const Json again = run({"submit", "a100.json", "--budget", "2", "--json"}).json();
  EXPECT_EQ(again["priority"], 50);
  EXPECT_EQ(again["follow"], true);
  EXPECT_EQ(again["results"][0]["planned"], 150);
}

TEST_F(Lab, AFlagOverrulesTheEnvironment) {
  coordinator();
  invite("submitter");
  EXPECT_TRUE(fails(
      start_with("TUNEFARM_INVITATION", "submitter.invitation", Words{"pause", "toy"} + invite("reader"))
          .finish(),
      1, "does not allow"));
  EXPECT_TRUE(fails(
      start_with("TUNEFARM_REDIS", "unix:///nowhere/a", {"revoke", "reader", "--redis", "unix:///nowhere/b"})
          .finish(),
      1, "/nowhere/b"));
}

TEST_F(Lab, AnIdleWorkerMayLeaveByItself) {
  coordinator();
  EXPECT_TRUE(
      fails(run({"worker", "--device", "replay:a100.json", "--exit-when-idle", "1s"}), 0, "it has no work"));
}

TEST_F(Lab, AWorkerThatIsLockedOutOfItsDeviceGivesItsTrialBack) {
  coordinator();
  ASSERT_TRUE(says(start({"worker", "--device", "opencl"}), "working for"));
  const File lock("tunefarm-lock-host", O_RDONLY);
  lock.lock(LOCK_EX);
  run({"submit", "scale.toml", "--timeout", "100ms", "--compile-timeout", "100ms"});
  EXPECT_TRUE(shows("/workers/0/reason",
                    Eq("another tunefarm process of its machine does not let go of the device")));
  EXPECT_TRUE(shows("/campaigns/0/results/0/busy", Eq(0)));
}

TEST_F(Lab, ASubmissionChoosesAmongTheDevicesOfOneWorker) {
  coordinator();
  worker("a100.json", "0", {"--device", "replay:k40.json", "--device", "replay:mi250x.json"});
  ASSERT_TRUE(shows("/workers", testing::SizeIs(3)));
  const Words submit{"submit", "w6600.json", "--budget", "3", "--json"};
  const auto tuned = [&](const Words& choice) { return models_in(run(submit + choice + Words{"--wait"})); };
  EXPECT_THAT(tuned({"--type", "GPU"}), testing::SizeIs(3));
  EXPECT_THAT(tuned({"--vendor", "nvidia"}), UnorderedElementsAre("NVIDIA A100", "NVIDIA Tesla K40m"));
  EXPECT_THAT(tuned({"--generation", "kepler", "--generation", "cdna2"}),
              UnorderedElementsAre("NVIDIA Tesla K40m", "AMD Instinct MI250X"));
  EXPECT_THAT(tuned({"--model", "a100"}), ElementsAre("NVIDIA A100"));
  EXPECT_TRUE(fails(run(submit + Words{"--type", "gpus"}), 2, "did you mean 'gpu'?"));

  const Ending unmatched = run(submit + Words{"--type", "cpu"});
  EXPECT_EQ(unmatched.code, 0);
  EXPECT_EQ(unmatched.json()["waiting"], "waiting for a worker that can run it, type cpu");
  Command& by_kind = start(submit + Words{"--vendor", "amd", "--generation", "rdna2", "--wait"});
  Command& by_name = start(submit + Words{"--device", "replay:w6600.json", "--wait"});
  EXPECT_TRUE(says(by_kind, "waiting for a worker that can run it, vendor amd, generation rdna2"));
  EXPECT_TRUE(says(by_name, "waiting for a worker with AMD Radeon PRO W6600"));
  worker("w6600.json");
  for (Command* waiting : {&by_kind, &by_name})
    EXPECT_THAT(models_in(waiting->finish()), ElementsAre("AMD Radeon PRO W6600"));
}

TEST_F(Lab, InMidCampaignAnotherMachineGetsWhatThereIs) {
  coordinator();
  const Words reader = invite("reader");
  Command& slow = worker("a100.json", "0.5");
  ASSERT_EQ(run(submit_a100()).code, 0);
  ASSERT_TRUE(has_done(3));
  slow.process().signal(SIGINT);
  ASSERT_TRUE(shows("/campaigns/0/results/0/state", Eq("waiting for a worker")));

  const Ending late = run(submit_a100({"--deadline", "1s"}) + invite("submitter"));
  EXPECT_TRUE(fails(late, 0, "the deadline has passed"));
  const Json so_far = late.result();
  EXPECT_EQ(so_far["finished"], false);
  const Words best = Words{"best", "toy", "--device", "replay:a100.json"} + reader;
  EXPECT_THAT(run(best).out, HasSubstr("UNFINISHED"));
  const Json leader = run(best + Words{"--json"}).json();
  EXPECT_EQ(leader["finished"], false);
  EXPECT_EQ(leader["config"], so_far["best"]["config"]);
  const Words exporting{"export", "toy", "--format", "kernel-tuner"};
  EXPECT_EQ(run(exporting + reader).json()["cache"].size(), so_far["trials"].size());

  worker("a100.json");
  ASSERT_TRUE(shows("/campaigns/0/state", Eq("finished")));
  EXPECT_EQ(run(best + Words{"--json"}).json()["finished"], true);
  EXPECT_EQ(run(exporting + reader).out, run(exporting).out);
  EXPECT_FALSE(std::filesystem::exists("home of reader"));
}

TEST_F(Lab, AFollowingCampaignTakesAClassThatJoinsLater) {
  coordinator();
  worker("a100.json");
  const Words submit{"submit", "a100.json", "--budget", "5", "--wait", "--json"};
  EXPECT_THAT(models_in(run(submit + Words{"--seed", "1"})), ElementsAre("NVIDIA A100"));
  EXPECT_THAT(models_in(run(submit + Words{"--follow"})), ElementsAre("NVIDIA A100"));
  EXPECT_TRUE(says(worker("k40.json", "0", {"--health-file", "no/health"}), "cannot touch no/health"));
  ASSERT_TRUE(shows("/campaigns/0/results/1/state", Eq("finished")));
  const Json campaigns = run({"status", "--json"}).json()["campaigns"];
  EXPECT_EQ(campaigns[0]["state"], "running");
  EXPECT_EQ(campaigns[1]["results"].size(), 1);
  EXPECT_EQ(run({"best", "toy", "--device", "replay:k40.json"}).code, 0);
  EXPECT_TRUE(fails(run(submit_a100({"--follow"})), 2, "--device names them all"));
}

TEST_F(Lab, ACampaignIsPausedResumedCancelledAndWatched) {
  Command& first = coordinator();
  EXPECT_THAT(run({"status"}).out, ContainsRegex("0 workers\n+no campaigns"));
  Command& waiting = start(submit_a100({"--wait", "--budget", "192", "--priority", "3"}));
  ASSERT_TRUE(says(waiting, "waiting for a worker"));
  Command& impatient = start(submit_a100({"--wait", "--budget", "192", "--priority", "3"}));
  ASSERT_TRUE(says(impatient, "waiting for a worker"));
  impatient.process().signal(SIGINT);
  EXPECT_TRUE(fails(impatient.finish(), 130, "the campaign goes on until `tunefarm cancel"));
  const std::string id = run({"pause", "toy", "--json"}).json()["campaign"];
  EXPECT_TRUE(says(waiting, "paused until `tunefarm resume " + id));
  EXPECT_TRUE(fails(run({"pause", "tyo"}), 2, "unknown campaign 'tyo'"));

  first.process().kill();
  coordinator();
  worker("a100.json", "0.5", {"--name", "rack1", "--health-file", "health"});
  await_heartbeats("health");
  EXPECT_THAT(run({"status"}).out,
              AllOf(ContainsRegex("rack1/replay:a100.json#[0-9a-f]+ +NVIDIA A100[^\n]* 0 +idle"),
                    HasSubstr(id + ": toy, paused, priority 3, from local submitter"),
                    ContainsRegex("NVIDIA A100[^\n]* 0 of 192 [^\n]* paused")));

  Command& watch = start({"status", id.substr(0, 6), "--watch", "--json"});
  ASSERT_TRUE(eventually([&] { return watch.out().ends_with('\n'); }));
  EXPECT_THAT(run({"resume", id}).out, HasSubstr("toy, running"));
  ASSERT_TRUE(has_done(2));
  EXPECT_THAT(run({"cancel", id}).out, HasSubstr("toy, cancelled"));
  EXPECT_TRUE(fails(waiting.finish(), 1, "the campaign was cancelled"));
  const std::string watched = watch.finish().out;
  const std::vector<std::string_view> lines = split(trimmed(watched), '\n');
  EXPECT_EQ(Json::parse(lines.front())["campaigns"][0]["state"], "paused");
  EXPECT_EQ(Json::parse(lines.back())["campaigns"][0]["state"], "cancelled");
  EXPECT_TRUE(shows("/workers/0/state", Eq("idle")));
  EXPECT_TRUE(fails(run({"resume", id}), 2, "the same `submit` carries it on"));
  EXPECT_GE(run(submit_a100()).result()["done"], 2);
}

TEST_F(Lab, AWorkerFinishesItsTrialAfterSigtermButNotForEver) {
  coordinator();
  for (const bool is_patient : {false, true}) {
    Command& leaving =
        worker("a100.json", "0", {"--health-file", "health", "--drain-timeout", is_patient ? "1h" : "0.1s"});
    const pid_t runner = only("tunefarm runner");
    kill(runner, SIGSTOP);
    run(submit_a100());
    run({"resume", "toy"});
    await_heartbeats("health");
    leaving.process().signal(SIGTERM);
    if (is_patient) {
      kill(runner, SIGTERM);  // as a scheduler does
      EXPECT_TRUE(shows("/workers/0/state", Eq("draining")));
      kill(runner, SIGCONT);
    }
    EXPECT_EQ(leaving.finish().code, 0);
    ASSERT_TRUE(shows("/workers", IsEmpty()));
    EXPECT_EQ(run({"pause", "toy", "--json"}).result()["done"], is_patient ? 1 : 0);
  }
}

TEST_F(Lab, AWorkerWhoseDeviceFailsIsQuarantinedUntilItIsBack) {
  coordinator();
  std::filesystem::copy("a100.json", "card.json");
  Command& unlucky = worker("card.json", "0.5", {"--name", "a"});
  Command& waiting = start(submit_a100({"--wait", "--budget", "100"}));
  ASSERT_TRUE(has_done(3));
  std::filesystem::remove("card.json");
  kill_runners();
  ASSERT_TRUE(shows("/workers/0/state", Eq("quarantined")));
  EXPECT_THAT(run({"status"}).out, ContainsRegex("quarantined: [^\n]*card.json"));
  EXPECT_TRUE(says(unlucky, "in quarantine"));

  worker("a100.json", "0", {"--name", "b"});
  const Json result = waiting.finish().result();
  EXPECT_EQ(column(result, "/config"), trials_alone("a100.json", {"--budget", "100"}));
  for (const Json& name : column(result, "/worker"))
    EXPECT_THAT(name.get<std::string>(), testing::StartsWith("b/"));
  std::filesystem::copy("a100.json", "card.json");
  EXPECT_TRUE(shows("/workers/0/state", Eq("idle")));
}

TEST_F(Lab, ATuneSharesItsDataFolderWithAService) {
  const Words tuning{"tune", "--device", "replay:a100.json", "--budget", "100", "--json"};
  Command& early = start(tuning + Words{"--replay-delay", "1"});
  ASSERT_TRUE(eventually([&] { return !stored_outcomes().empty(); }));
  Command& service = coordinator();
  ASSERT_TRUE(shows("/campaigns/0/results/0/busy", Eq(1)));
  EXPECT_TRUE(fails(run({"cancel", "toy"}), 2, "belongs to a `tune`"));
  EXPECT_EQ(run({"tune", "--device", "replay:k40.json", "--budget", "5"}).code, 0);

  service.process().signal(SIGTERM);
  EXPECT_EQ(service.finish().code, 0);
  const size_t before = stored_outcomes().size();
  ASSERT_TRUE(eventually([&] { return stored_outcomes().size() > before; }));
  coordinator(
      {"--advertise", "tcp://127.0.0.2:" + port_.number()});  // as behind a router: not for this machine
  worker("a100.json");
  EXPECT_EQ(column(early.finish().result(), "/config"), trials_alone("a100.json", {"--budget", "100"}));
}

TEST_F(Lab, AWorkerNeedsNoFileOfTheSubmitterAndAFailureCanBeReproduced) {
  coordinator();
  write({{"factor.h", "#define FACTOR (BLOCK == 32 ? 3 : 2)\n"}});
  const Words submitter = invite("submitter");
  Command& waiting =
      start(Words{"submit", "scale.toml", "--strategy", "exhaustive", "--wait", "--json"} + submitter);
  ASSERT_TRUE(says(waiting, "waiting for a worker"));
  for (const auto& [path, contents] : scale_files()) std::filesystem::remove(path);
  start(Words{"worker"} + invite("worker"));
  const Json result = waiting.finish().result();
  ASSERT_THAT(column(result, "/status"), ElementsAre("ok", "wrong_result", "ok"));

  const std::string id = result["trials"][1]["id"];
  EXPECT_TRUE(fails(run(Words{"reproduce", id} + invite("reader")), 1, "a reader's key does not allow"));
  EXPECT_TRUE(fails(run({"reproduce", id + "0"}), 2, "no result of a trial 10"));
  EXPECT_EQ(run(Words{"reproduce", id, "--output", "bug"} + submitter).out, "bug\n");
  const File output("shown", O_WRONLY | O_CREAT);
  Child({"env",
         {"env", "POCL_CACHE_DIR=" + (root_ / "pocl").string(), "make", "-sC", "bug", "run"},
         output.fd(),
         output.fd()})
      .wait_for_end();
  EXPECT_THAT(read_file("shown", 1 << 20), HasSubstr("wrong_result: out[0] is"));
}

TEST_F(Lab, ATrialOverTheMemoryCapFailsAloneAndTheCapIsNoPartOfTheDevice) {
  edit(
      "scale.toml", "[[launch]]",
      "pad = { type = \"int8\", count = \"2**29 if BLOCK == 32 else 1\", access = \"scratch\" }\n[[launch]]");
  edit("scale.toml", R"("x", "out"])", R"("x", "out", "pad"])");
  edit("scale.cl", "float* out", "float* out, __global char* pad");
  const Json result = run(tune_scale() + Words{"--memory-limit", "512M"}).result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "over_limits", "ok"));
  EXPECT_THAT(result["trials"][1].value("evidence", ""), HasSubstr("--memory-limit"));
  EXPECT_EQ(run({"best", "scale", "--device", "opencl"}).code, 0);
}

TEST_F(Lab, ATuneWhoseDeviceChangesEndsInsteadOfWaiting) {
  Command& tuning = start({"tune", "--device", "replay:a100.json", "--replay-delay", "1"});
  ASSERT_TRUE(eventually([&] { return !stored_outcomes().empty(); }));
  write({{"a100.json", made_up_cache("NVIDIA A40")}});
  kill_runners();
  EXPECT_TRUE(fails(tuning.finish(), 1, "is no longer the same device"));
}

TEST_F(Lab, ATuneWithoutALoopbackInterfaceSaysSo) {
  if (Child({"unshare", {"unshare", "-rn", "true"}}).wait_for_end() != 0)
    GTEST_SKIP() << "this system allows no user namespaces";
  const File log("log", O_WRONLY | O_CREAT);
  Child(
      {"unshare", {"unshare", "-rn", TUNEFARM_BINARY, "tune", "--device", "replay:a100.json"}, -1, log.fd()})
      .wait_for_end();
  EXPECT_THAT(read_file("log", 1 << 20), HasSubstr("is the loopback interface down?"));
}

}  // namespace
}  // namespace tunefarm::test
