// Recordings through the real farm: replay, import, export and warm starts.
#include "common/gzip.h"
#include "search/search.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

class Replay : public Sandbox {
 protected:
  Replay() {
    write({{"a100.json.gz", gzip(made_up_cache("NVIDIA A100"))},
           {"w6600.json", made_up_cache("AMD Radeon PRO W6600")},
           {"nameless.json", made_up_cache("")}});
  }

  static Words replay(const std::string& file, const Words& more) {
    return Words{"tune", "--device", "replay:" + file, "--json"} + more;
  }
  const Json optimum_{{"a", 7}, {"b", 3}, {"c", 1}};
};

TEST_F(Replay, EveryStrategyGivesOneTrialListWithAnyWorkersAndAfterAKill) {
  for (const std::string& strategy : strategy_names()) {
    const Words tuning = replay("a100.json.gz", {"--strategy", strategy, "--budget", "40", "--seed", "5"});
    const std::vector<Json> alone = column(run(tuning + Words{"--fresh"}).result(), "/config");
    EXPECT_EQ(alone.size(), 40);
    for (const char* workers : {"3", "16"}) {
      EXPECT_EQ(
          column(run(tuning + Words{"--fresh", "--workers", workers, "--replay-delay", "0.02"}).result(),
                 "/config"),
          alone)
          << strategy;
    }
    std::filesystem::remove_all("tunefarm");
    Command killed(tuning + Words{"--workers", "3", "--replay-delay", "0.3"});
    ASSERT_TRUE(eventually([&] { return stored_outcomes().size() >= 12; }));
    killed.process().signal(SIGKILL);
    killed.finish();
    EXPECT_EQ(column(run(tuning).result(), "/config"), alone) << strategy;
  }
}

TEST_F(Replay, FindsTheRecordedOptimumAndAnswersForNoRealDevice) {
  const Json result = run(replay("a100.json.gz", {"--budget", "1000"})).result();
  EXPECT_EQ(result["trials"].size(), 192);
  EXPECT_EQ(result["best"]["config"], optimum_);
  EXPECT_EQ(result["failures"], (Json{{"launch_error", 16}}));
  EXPECT_EQ(result["device"]["generation"], "ampere");
  EXPECT_EQ(run({"best", "toy", "--device", "replay:a100.json.gz", "--json"}).json()["config"], optimum_);
  const Words real{"best",         "toy",    "--vendor", "nvidia",      "--type", "gpu",
                   "--generation", "ampere", "--model",  "NVIDIA A100", "--json"};
  EXPECT_EQ(run(real).code, 1);
  run({"import", "a100.json.gz"});
  EXPECT_EQ(run(real).json()["time_ms"], result["best"]["time_ms"]);
}

TEST_F(Replay, AFileWithoutADeviceIsNamedByTheUser) {
  EXPECT_EQ(run(replay("nameless.json", {"--budget", "2", "--model", "AMD Instinct MI250X"}))
                .result()["device"]["generation"],
            "cdna2");
  const Ending refused = run({"import", "w6600.json", "nameless.json"});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("nameless.json: it names no device; give --model"));
  EXPECT_EQ(run({"best", "toy", "--model", "AMD Radeon PRO W6600"}).code, 1);
  const Json imported =
      run({"import", "w6600.json", "nameless.json", "--model", "MI250X", "--json"}).json()["imported"];
  EXPECT_EQ(imported[0]["device"]["model"], "AMD Radeon PRO W6600");
  EXPECT_EQ(imported[1]["device"]["model"], "MI250X");
  EXPECT_THAT(run({"export", "toy", "--format", "t4"}).err, HasSubstr("holds one device at one size"));
  EXPECT_EQ(std::ranges::count(run({"export", "toy", "--format", "csv", "--backend", "import"}).out, '\n'),
            1 + 2 * 192);
}

TEST_F(Replay, FilesThatOverlapAreReportedAndCanBeKeptApart) {
  run({"import", "a100.json.gz"});
  EXPECT_EQ(run({"import", "nameless.json", "--model", "NVIDIA A100", "--size", "n=5"}).err, "");
  EXPECT_EQ(run({"best", "toy", "--model", "NVIDIA A100", "--size", "n=5", "--json"}).json()["size"],
            (Json{{"n", 5}}));
  EXPECT_THAT(run({"import", "nameless.json", "--model", "NVIDIA A100"}).err,
              HasSubstr("192 trials repeat a configuration"));
}

TEST_F(Replay, AT1ProblemNeedsNoSource) {
  write(
      {{"toy.json",
        R"t1({"ConfigurationSpace": {"TuningParameters": [{"Name": "a", "Values": "[7, 8]", "Default": 8}, {"Name": "b", "Values": "[3]"},
    {"Name": "c", "Values": "[0, 1]"}], "Conditions": [{"Expression": "a / 2 + c != 5"}]}})t1"}});
  const Json space = run({"space", "toy.json", "--json"}).json();
  EXPECT_EQ(space["valid"], 3);
  EXPECT_EQ(space["constraints"][0]["removes"], 1);
  const Json result = run(replay("w6600.json", {"toy.json"})).result();
  EXPECT_EQ(result["trials"][0]["evidence"], "it is not in the recording");
  EXPECT_EQ(result["best"]["config"], optimum_);
  EXPECT_THAT(run({"tune", "toy.json", "--device", "opencl"}).err,
              HasSubstr("only a replay:FILE device can tune it"));
  EXPECT_THAT(run(replay("w6600.json", {"scale.toml"})).err,
              HasSubstr("it varies 'a', which is no parameter"));
}

TEST_F(Replay, WarmStartsByDefaultAndSaysFromWhat) {
  run({"import", "a100.json.gz", "w6600.json"});
  run({"import", "w6600.json", "--model", "the same file under another name"});
  const Json warm = run(replay("w6600.json", {"--budget", "2"})).result();
  EXPECT_EQ(warm["best"]["config"], optimum_);
  ASSERT_EQ(warm["warm_start"].size(), 1);
  EXPECT_EQ(warm["warm_start"][0]["device"]["model"], "NVIDIA A100");
  EXPECT_THAT(run({"tune", "--device", "replay:w6600.json", "--budget", "2"}).out,
              testing::ContainsRegex("warm start from.*\n +NVIDIA A100.* 192 "));
  const Json cold = run(replay("w6600.json", {"--budget", "2", "--no-warm-start"})).result();
  EXPECT_EQ(cold["warm_start"], Json::array());
  EXPECT_THAT(column(cold, "/config"), testing::Not(testing::Contains(optimum_)));
}

TEST_F(Replay, ARealCampaignTeachesLaterOnesAndSurvivesExportAndImport) {
  write({{"factor.h", "#define FACTOR (BLOCK == 32 ? 3 : 2)\n"}});
  const Json real = run(tune_scale()).result();
  for (const char* format : {"kernel-tuner", "t4"}) {
    const Words elsewhere{"--data-dir", format};
    EXPECT_EQ(run({"export", "scale", "--format", format, "--output", "out.json.gz"}).code, 0);
    for (int twice = 0; twice < 2; ++twice) {
      EXPECT_EQ(run(Words{"import", "out.json.gz"} + elsewhere).code, 0);
    }
    EXPECT_EQ(run(Words{"export", "scale", "--format", format} + elsewhere).out,
              gunzip(read_file("out.json.gz", 1 << 20), 1 << 20, {}));
    const Json replayed = run(replay("out.json.gz", Words{"--strategy", "exhaustive"} + elsewhere)).result();
    for (const char* field : {"/config", "/status", "/time_ms", "/samples_ms", "/evidence"}) {
      EXPECT_EQ(column(replayed, field), column(real, field));
    }
  }
  run({"import", "out.json.gz"});
  EXPECT_EQ(run({"best", "scale", "--json"}).json()["time_ms"], real["best"]["time_ms"]);

  edit("scale.cl", "FACTOR * x[i]", "x[i] * FACTOR");
  const Json prior =
      run({"tune", "scale.toml", "--size", "n=100", "--budget", "1", "--json"}).result()["warm_start"];
  ASSERT_EQ(prior.size(), 2);
  EXPECT_EQ(prior[1]["size"]["n"], 4096);
  EXPECT_EQ(prior[1]["other_source"], true);
}

}  // namespace
}  // namespace tunefarm::test
