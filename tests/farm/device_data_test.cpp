// What crosses between the host and a device, and what a runner keeps there from one trial to the next.
#include <numeric>

#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

// The twice problem, whose buffers each take more than the 1 MiB that a trial may move.
class DeviceData : public WithStandIn {
 protected:
  static constexpr size_t kMebibyte = 1 << 20;

  void SetUp() override {
    WithStandIn::SetUp();
    if (IsSkipped()) return;
    edit("twice.toml", "n = 1000", "n = 300000");
    edit("twice.toml", "MS = 1", "MS = 200");
  }

  static void add_scratch(const std::string& bytes) {
    edit(
        "twice.toml", "[[launch]]",
        fmt::format("spare = {{ type = \"int64\", count = \"({}) // 8\", access = \"scratch\" }}\n[[launch]]",
                    bytes));
    edit("twice.toml", R"(["n", "x", "out"])", R"(["n", "x", "out", "spare"])");
    edit("twice.cu", "float* out)", "float* out, long long* spare)");
  }

  // Adds up the stand-in's count of the bytes that went one way, "htod" or "dtoh".
  [[nodiscard]] size_t bytes_moved(const std::string& way) const {
    size_t total = 0;
    for (const std::string& line : lines_of("journal", way + " "))
      total += std::stoul(line.substr(way.size()));
    return total;
  }
};

TEST_F(DeviceData, AWholeCampaignMovesLessThanOneTrialMay) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1, 2, 3]");
  add_scratch("2**21");
  edit("twice.cu", "// DOES",
       "if (MODE == 2 && i % 1000 == 7) value += 1;\n  if (MODE == 3) spare[1 << 18] = 0;");
  const Json result = tune_twice().result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok", "wrong_result", "wrong_result"));
  EXPECT_THAT(result["trials"][2].value("evidence", ""),
              AllOf(HasSubstr("out[7] is"), HasSubstr("(300 of 300000")));
  EXPECT_THAT(result["trials"][3].value("evidence", ""),
              HasSubstr("spare[262144] was written, past the end"));
  EXPECT_EQ(bytes_moved("htod"), 0);
  EXPECT_THAT(bytes_moved("dtoh"), AllOf(testing::Gt(0), testing::Lt(kMebibyte)));
}

TEST_F(DeviceData, AFileCrossesOnce) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1, 2]");
  std::vector<float> given(300000);
  std::iota(given.begin(), given.end(), 1.0F);
  write({{"x.npy", npy("<f4", "(300000,)", given)}});
  edit("twice.toml", R"(access = "read")", R"(access = "read", file = "x.npy", keep = true)");
  EXPECT_THAT(column(tune_twice().result(), "/status"), ElementsAre("ok", "ok", "ok"));
  EXPECT_EQ(bytes_moved("htod"), given.size() * sizeof(float));
}

TEST_F(DeviceData, ADefaultThatIsTheReferenceCrossesOnlyIfItsResultVaries) {
  edit("twice.toml", "source = \"once.cu\"\nkernel = \"reference\"\narguments = [\"x\", \"out\"]",
       "kernel = \"twice\"\narguments = [\"n\", \"x\", \"out\"]");
  ASSERT_EQ(tune_twice().code, 0);
  EXPECT_LT(bytes_moved("dtoh"), kMebibyte);

  // Each run now rounds in its own way, as one that adds with atomics does.
  edit("twice.cu", "// DOES",
       "#ifndef __CUDA_ARCH__\n  value *= 1 + 1e-7f * (standin_nanoseconds() % 3);\n#endif\n  if (n < 0) "
       "value = 1;");
  ASSERT_EQ(tune_twice().code, 0);
  EXPECT_GT(bytes_moved("dtoh"), 300000 * sizeof(float));
}

TEST_F(DeviceData, SizesInTurnRunEachReferenceAndLoadEachProgramOnce) {
  edit("twice.toml", "MODE = [0]", "MODE = \"range(12)\"");
  edit("once.cu", "__global__", R"(extern "C" __global__)");
  const Words sizes{"--size", "n=5120", "--size", "n=6400", "--size", "n=7680"};
  ASSERT_EQ(tune_twice(sizes).json()["results"].size(), 3);
  // The reference has blocks of 256 there. It runs on the usual inputs and on redrawn ones.
  for (const int blocks : {20, 25, 30})
    EXPECT_EQ(
        lines_of("journal", fmt::format("launch reference device=0 grid={},1,1 block=256", blocks)).size(),
        2);
  EXPECT_EQ(lines_of("journal", "live ").size(), 12 + 2) << "the variants, the reference and the tools";
}

TEST_F(DeviceData, WhatIsKeptOfOtherSizesFailsNoVariant) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1]");
  edit("twice.toml", "n = 300000", "n = 1000");
  add_scratch("MODE * 18 * 2**20");
  // One size's buffers and the scratch take 24 MiB in the device's pages, and a second size's buffers 4 more.
  set("STANDIN_MEMORY", std::to_string(25 * kMebibyte));
  edit("twice.toml", "[verify.reference]", "[verify]\nsizes = []\n[verify.reference]");
  const Json results = tune_twice({"--size", "n=1000", "--size", "n=2000"}).json()["results"];
  for (const Json& result : results) EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok"));
}

TEST_F(DeviceData, TooMuchSharedMemoryStillTellsWhatItNeeded) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1]");
  edit("twice.cu", "// DOES",
       "#if MODE\n  __shared__ volatile float huge[1 << 20];\n  huge[i] = value;\n#endif");
  const Json trial = tune_twice().result()["trials"][1];
  EXPECT_EQ(trial["status"], "over_limits");
  EXPECT_EQ(trial["resources"]["shared_bytes"], 4 << 20);
  EXPECT_GT(trial["compile_ms"], 0);
}

using OpenClBuilds = Sandbox;

TEST_F(OpenClBuilds, TellTheirResourcesAndTheirFirstCompileTime) {
  edit("scale.cl", "  if (i < n)",
       "  __local volatile float room[BLOCK == 64 ? 1 << 24 : BLOCK];\n  room[get_local_id(0)] = 0;\n  if (i "
       "< n)");
  const Json first = run(tune_scale()).result();
  EXPECT_THAT(column(first, "/status"), ElementsAre("ok", "ok", "over_limits"));
  EXPECT_EQ(first["trials"][2]["resources"]["shared_bytes"], 4 << 24);
  EXPECT_THAT(column(first, "/compile_ms"), testing::Each(testing::Gt(0)));
  const Json again = run(tune_scale() + Words{"--fresh"}).result();
  for (const int trial : {0, 1})
    EXPECT_EQ(again["trials"][trial]["compile_ms"], first["trials"][trial]["compile_ms"]);
}

}  // namespace
}  // namespace tunefarm::test
