// `compare` as a gate.
#include "tests/support/modes.h"

namespace tunefarm::test {
namespace {

// MODE=1 wins by far, and is shipped in released.json.
class Gate : public WithModes {
 protected:
  static constexpr const char* kCost = "MODE == 1 ? 100 : 1000";

  Gate() {
    write_problem(3);
    write_kernel(kCost);
  }

  static void release(const Words& more = {}) {
    ASSERT_EQ(tune(more)["results"][0]["best"]["config"]["MODE"], 1);
    succeed({"export", "--output", "released.json"});
  }

  static Json changes(const std::string& after, int code, const Words& more = {}) {
    const Ending ending = run(Words{"compare", "released.json", after, "--json"} + more);
    EXPECT_EQ(ending.code, code) << ending.out << ending.err;
    return ending.json()["changes"];
  }

  // The release with other times.
  static void write_timed(const std::string& path, double time_ms, double low_ms, double high_ms) {
    Json bundle = Json::parse(bytes_of("released.json"));
    bundle["problems"][0]["devices"][0]["profiles"][0].update(
        {{"time_ms", time_ms}, {"interval_ms", {low_ms, high_ms}}});
    write({{path, bundle.dump()}});
  }
};

TEST_F(Gate, FailsWhereTheShippedWinnerIsNowWrongThoughAnotherIsAsFast) {
  release();
  write_kernel("MODE == 0 ? 1000 : 50", "MODE == 1");
  tune();
  succeed({"export", "--output", "now.json"});
  for (const char* after : {"scale", "now.json", "scale.toml"}) {
    const Json change = changes(after, 1)[0];
    EXPECT_EQ(change["verdict"], "broken") << after;
    EXPECT_EQ(change["failures"][0]["config"]["MODE"], 1);
    EXPECT_EQ(change["failures"][0]["status"], "wrong_result");
  }
  EXPECT_THAT(run({"compare", "released.json", "scale"}).out,
              HasSubstr("MODE=1 is shipped, and now fails with wrong_result"));
}

TEST_F(Gate, ChecksAShippedConfigurationThatTheNewCampaignHasNotTried) {
  release();
  for (const auto& [wrong, code] : {std::pair{"MODE == 1 && n == 77", 1}, {"0", 0}}) {
    write_kernel("MODE == 0 ? 1 : 1000", wrong);
    ASSERT_EQ(tune({"--budget", "1"})["results"][0]["trials"].size(), 1);
    const Json change = changes("scale", code, {"--threshold", "1000000"})[0];
    EXPECT_EQ(change["verdict"], code == 1 ? "broken" : "same");
    EXPECT_EQ(change["failures"].size(), code);
  }
  // A machine without that device cannot vouch for it.
  const Json elsewhere = changes("scale", 1, {"--threshold", "1000000", "--device", "sim:tpu-v4"})[0];
  EXPECT_EQ(elsewhere["verdict"], "unchecked");
  EXPECT_EQ(elsewhere["unchecked"][0]["MODE"], 1);
}

TEST_F(Gate, TrustsNoCheckThatDidNotVerify) {
  release();
  write_kernel(kCost, "MODE == 1");
  tune({"--no-verify"});
  for (const char* after : {"scale", "scale.toml"})
    EXPECT_EQ(changes(after, 1)[0]["verdict"], "broken") << after;
}

TEST_F(Gate, ChecksAtTheSizesThatALoosenedConstraintOpens) {
  write_kernel(kCost, "MODE == 1 && n == 77");
  edit("scale.toml", "[]", "['MODE != 1 or n != 77']");
  release();
  write_problem(3);
  EXPECT_EQ(changes("scale.toml", 1)[0]["verdict"], "broken");
}

TEST_F(Gate, FailsWhereABundleHasNoWinnerLeftOnADevice) {
  release();
  Json bundle = Json::parse(bytes_of("released.json"));
  Json& device = bundle["problems"][0]["devices"][0];
  device["profiles"] = Json::array();
  for (Json& row : device["measurements"][0]["rows"]) row[2] = "compile_error";
  write({{"now.json", bundle.dump()}});
  EXPECT_EQ(changes("now.json", 1)[0]["verdict"], "broken");
}

TEST_F(Gate, JudgesAFileByWhatIsShippedThoughAHastyCampaignHasStoredASlowerWinner) {
  release();
  edit("scale.cl", "2 * x", "2.0f * x");
  tune({"--budget", "1"});
  EXPECT_EQ(changes("scale.toml", 0, {"--threshold", "100"})[0]["after"]["config"]["MODE"], 1);
  write_problem(1);
  const Json narrowed = changes("scale.toml", 1, {"--threshold", "100"})[0];
  EXPECT_EQ(narrowed["after"]["config"]["MODE"], 0);
  EXPECT_THAT(narrowed["notes"].dump(), HasSubstr("no longer have its values"));
}

TEST_F(Gate, APinnedConfigurationIsShippedToo) {
  tune();
  succeed({"pin", "scale", "--config", "MODE=2"});
  release();
  write_kernel(kCost, "MODE == 2");
  EXPECT_EQ(changes("scale.toml", 1)[0]["failures"][0]["config"]["MODE"], 2);
}

TEST_F(Gate, IsInconclusiveWhereWideIntervalsHideAChange) {
  release();
  write_timed("released.json", 1, 0.9, 1.3);
  for (const auto& [time_ms, low_ms, verdict, code] : {std::tuple{1.53, 1.2, "inconclusive", 1},
                                                       {1.53, 1.4, "slower", 1},
                                                       {1.04, 0.7, "same", 0},
                                                       {0.8, 0.7, "inconclusive", 0}}) {
    write_timed("now.json", time_ms, low_ms, 1.6);
    EXPECT_EQ(changes("now.json", code)[0]["verdict"], verdict) << time_ms;
  }
}

TEST_F(Gate, FailsWhereASizeIsMissingButNotWhereADeviceIs) {
  release({"--size", "n=[2048,4096]"});
  const Words lenient{"--threshold", "1000000"};
  tune({"--size", "n=4096"});
  for (const Json& change : changes("scale", 1, lenient))
    EXPECT_EQ(change["worse"], change["size"]["n"] == 2048);

  Json bundle = Json::parse(bytes_of("released.json"));
  Json& devices = bundle["problems"][0]["devices"];
  devices.emplace_back(Json(devices[0]))["model"] = "Another";
  write({{"released.json", bundle.dump()}});
  tune({"--size", "n=[2048,4096]"});
  EXPECT_EQ(changes("scale", 0, lenient).size(), 4);
}

TEST_F(Gate, RacesTheOldSourceAgainstAProblemFileSoThatStoredTimesDoNotCount) {
  release();
  const Words elsewhere{"--data-dir", "empty", "--threshold", "100"};
  write_timed("released.json", 1e-6, 1e-6, 1e-6);
  edit("scale.cl", "2 * x", "2.0f * x");
  const Json same = changes("scale.toml", 0, elsewhere)[0];
  EXPECT_EQ(same["verdict"], "same");
  EXPECT_EQ(same["side_by_side"], true);

  write_timed("released.json", 1e6, 1e6, 1e6);
  write_kernel("5000");
  EXPECT_EQ(changes("scale.toml", 1, elsewhere)[0]["verdict"], "slower");
  tune();
  EXPECT_EQ(changes("scale", 0)[0]["verdict"], "faster");
  EXPECT_EQ(changes("scale", 1, {"--race"})[0]["verdict"], "slower");
}

TEST_F(Gate, AProblemFileMayGainAParameterButNotLoseASizeOrStopCompiling) {
  release();
  const Words lenient{"--threshold", "1000000"};
  edit("scale.toml", "[arguments]", "EXTRA = [7, 8]\n[arguments]");
  EXPECT_EQ(changes("scale.toml", 0, lenient)[0]["after"]["config"],
            (Json{{"BLOCK", 16}, {"MODE", 1}, {"EXTRA", 7}}));
  edit("scale.cl", "volatile", "volatil");
  EXPECT_EQ(changes("scale.toml", 1, lenient)[0]["failures"][0]["status"], "compile_error");
  edit("scale.toml", "n = 4096", "n = 4096\nm = 1");
  EXPECT_EQ(changes("scale.toml", 1, lenient)[0]["verdict"], "only_before");
  EXPECT_TRUE(fails(run({"compare", "scale.toml", "released.json"}), 2, "no bundle"));
}

}  // namespace
}  // namespace tunefarm::test
