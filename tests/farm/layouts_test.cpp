// Modules on their way through the farm.
#include "tests/support/lab.h"

namespace tunefarm::test {
namespace {

class Layouts : public Lab {
 protected:
  Layouts() { std::filesystem::copy(TUNEFARM_SOURCE "/examples/layouts/classifier.hlo", "net.hlo"); }

  static Json tuned(const Words& more = {}) {
    return run(Words{"tune", "net.hlo", "--json"} + more).result();
  }
};

TEST_F(Layouts, OneTensorsAreRanked) {
  const Json layouts = run({"layout", "f32[2,4,256]", "--device", "sim:tpu-v4", "--json"}).json()["layouts"];
  ASSERT_EQ(layouts.size(), 6);
  EXPECT_EQ(layouts[0]["minor_to_major"], Json({2, 1, 0}));
  EXPECT_EQ(layouts[0]["padded_elements"], 4096);
  EXPECT_EQ(layouts[0]["memory_bytes"], 8192);
  EXPECT_EQ(layouts[5]["minor_to_major"], Json({0, 1, 2}));
  EXPECT_EQ(layouts[5]["padded_elements"], 64 * 4096);
  EXPECT_TRUE(fails(run({"layout", "f32[2,4"}), 2, "SHAPE"));
  EXPECT_TRUE(fails(run({"layout", "f32[2]", "--device", "sim:a100"}), 2, "only TPUs"));
}

TEST_F(Layouts, AModuleIsTunedStoredAndWrittenBack) {
  const Json result = tuned({"--output", "tuned.hlo"});
  EXPECT_EQ(result["device"]["generation"], "tpu-v4");
  EXPECT_GT(result["best"]["speedup"], 1);
  EXPECT_EQ(result["after"]["time_ms"], result["best"]["time_ms"]);
  EXPECT_GT(result["operations"][0]["before"]["padding"], result["operations"][0]["after"]["padding"]);
  EXPECT_EQ(read_file("tuned.hlo", 1 << 20), result["hlo"]);
  EXPECT_EQ(run({"export", "net", "--format", "hlo"}).out, result["hlo"]);

  const Json best = run({"best", "net", "--device", "sim:tpu-v4", "--json"}).json();
  EXPECT_EQ(best["config"], result["best"]["config"]);
  EXPECT_EQ(best["match"], "exact");
  EXPECT_EQ(run({"best", "net.hlo", "--device", "sim:tpu-v5e", "--json"}).json()["match"], "vendor");
  EXPECT_EQ(run({"best", "net", "--device", "sim:ipu-mk2", "--json"}).json()["match"], "compatibility");
  EXPECT_THAT(run({"tune", "net.hlo"}).out,
              AllOf(HasSubstr("features"), HasSubstr("{3,2,1,0} > {"), HasSubstr("a model's")));
  EXPECT_THAT(run({"explain", "net"}).out, HasSubstr("% of the time"));
  EXPECT_EQ(run({"recheck", "net", "--json"}).result()["recheck"]["moved"], false);
  EXPECT_EQ(run({"tune", "tuned.hlo", "--json"}).result()["best"]["speedup"], 1);
}

TEST_F(Layouts, ALabTunesOnEveryKindOfDeviceThatCan) {
  coordinator();
  EXPECT_TRUE(says(start({"worker", "--device", "sim:tpu-v5e", "--device", "sim:ipu-mk2", "--device",
                          "sim:a100", "--device", "sim:gtx280"}),
                   "working for", 4));
  const Json results = run({"submit", "net.hlo", "--wait", "--json"}).json()["results"];
  ASSERT_EQ(results.size(), 3);
  for (const Json& result : results) EXPECT_GE(result["best"]["speedup"], 1) << result["device"];
  EXPECT_TRUE(fails(run({"export", "net", "--output", "tuned.hlo"}), 2, "several devices"));
}

TEST_F(Layouts, OtherStrategiesMeetTilesThatDoNotFit) {
  const Json result = tuned({"--strategy", "random", "--budget", "30"});
  EXPECT_THAT(column(result, "/status"), testing::Contains("over_limits"));
  EXPECT_GE(result["best"]["time_ms"], tuned()["best"]["time_ms"]);
  for (const char* strategy : {"exhaustive", "local", "annealing", "genetic"})
    EXPECT_EQ(tuned({"--strategy", strategy, "--budget", "12"})["trials"].size(), 12) << strategy;
}

TEST_F(Layouts, KeptEntryLayoutsHaveAProfileOfTheirOwn) {
  const Json free = tuned()["best"];
  const Json kept = tuned({"--keep-entry-layouts"})["best"];
  EXPECT_FALSE(kept["config"].contains("images"));
  EXPECT_GT(kept["time_ms"], free["time_ms"]);
  EXPECT_EQ(run({"best", "net", "--json"}).json()["config"], free["config"]);
  EXPECT_EQ(run({"best", "net", "--keep-entry-layouts", "--json"}).json()["config"], kept["config"]);
}

TEST_F(Layouts, AGainCountsOnlyTheEntrysLayouts) {
  const Json traced = tuned();
  const Json kept = tuned({"--keep-entry-layouts"});
  const double free_ms = traced["best"]["time_ms"];
  const double kept_ms = kept["best"]["time_ms"];
  const double written_ms = kept["trials"][0]["time_ms"];
  ASSERT_GT(written_ms, 1.5 * kept_ms);
  EXPECT_NEAR(traced["best"]["speedup"], kept_ms / free_ms, 1e-9);
  EXPECT_NEAR(kept["best"]["speedup"], 1, 1e-9);
  EXPECT_EQ(traced["compiler_only_ms"], 0);

  edit("net.hlo", "HloModule classifier", "HloModule classifier, is_scheduled=true");
  const Json compiled = tuned();
  EXPECT_NEAR(compiled["before"]["time_ms"], written_ms, 1e-9);
  EXPECT_NEAR(compiled["compiler_only_ms"], written_ms - kept_ms, 1e-9);
  EXPECT_NEAR(compiled["best"]["speedup"], written_ms / (written_ms - kept_ms + free_ms), 1e-9);
  EXPECT_THAT(compiled["report"].get<std::string>(), HasSubstr("Only the compiler could save"));
}

TEST_F(Layouts, TheShortlistBeginsWithTheOptimum) {
  const auto shortlist = [](const Words& more) {
    return run(Words{"advise", "net.hlo", "--json"} + more).json()["proposals"];
  };
  const Json all = shortlist({});
  ASSERT_GT(all.size(), 1);
  EXPECT_NEAR(all[0]["speedup"], tuned()["best"]["speedup"], 1e-9);
  EXPECT_LT(all.back()["speedup"], all[0]["speedup"]);
  EXPECT_EQ(all[0]["arguments"][0]["index"], 0);
  EXPECT_EQ(shortlist({"--proposals", "1"}), Json::array({all[0]}));
  EXPECT_EQ(shortlist({"--keep-argument", "0"})[0]["arguments"][0]["index"], 1);
  EXPECT_THAT(run({"advise", "net.hlo"}).out, AllOf(HasSubstr("proposal 1"), HasSubstr("not counted")));
  EXPECT_TRUE(fails(run({"advise", "net.hlo", "--keep-result", "1"}), 2, "the entry has 1"));
  EXPECT_TRUE(fails(run({"advise", "net.hlo", "--device", "opencl"}), 2, "expected cpu"));
  EXPECT_TRUE(fails(run({"advise", "scale.toml"}), 2, "no HLO module"));
}

TEST_F(Layouts, APinReachesTheExportedModule) {
  tuned();
  EXPECT_EQ(
      run({"pin", "net", "--config", "weights={1,0}, scores:tile=128x128x128, narrow:tile='32 registers'"})
          .code,
      0);
  EXPECT_THAT(run({"export", "net", "--format", "hlo"}).out,
              HasSubstr("weights = bf16[128,10]{1,0} parameter"));
}

TEST_F(Layouts, WhatDoesNotGoTogetherIsRefused) {
  EXPECT_TRUE(fails(run({"tune", "net.hlo", "--device", "sim:gtx280"}), 2, "layouts are tuned on"));
  EXPECT_TRUE(fails(run({"tune", "net.hlo", "--device", "replay:a100.json"}), 2, "layouts are tuned on"));
  EXPECT_TRUE(fails(run({"tune", "scale.toml", "--device", "sim:tpu-v4"}), 2, "is for HLO modules"));
  EXPECT_TRUE(fails(run({"tune", "scale.toml", "--keep-entry-layouts"}), 2, "only for HLO"));
  EXPECT_TRUE(fails(run({"tune", "net.hlo", "--size", "n=1"}), 2, "--size"));
  EXPECT_TRUE(fails(run({"probe", "--device", "sim:ipu-mk2"}), 2, "runs no kernels"));
  edit("net.hlo", "tanh(features)", "tanh(features");
  EXPECT_TRUE(fails(run({"tune", "net.hlo"}), 2, "net.hlo:15: expected ')'"));
}

}  // namespace
}  // namespace tunefarm::test
