// `check`, with the real NVRTC and no driver at all.
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

class CheckCuda : public WithStandIn {
 protected:
  void SetUp() override {
    WithStandIn::SetUp();
    unsetenv("LD_LIBRARY_PATH");
    unsetenv("TUNEFARM_NVRTC");
  }

  static Json check_twice(const std::string& architecture = "sm_90") {
    return run({"check", "twice.toml", "--arch", architecture, "--all", "--json"}).result();
  }

  // Of the one configuration, once a file is changed so.
  static std::string evidence_with(const std::string& file, const std::string& from, const std::string& to) {
    write({{"twice.toml", kTwiceToml}, {"twice.cu", kTwiceKernel}});
    edit(file, from, to);
    const Json trial = check_twice()["trials"][0];
    return trial["status"].get<std::string>() + ": " + trial.value("evidence", "");
  }
};

TEST_F(CheckCuda, GemmAndTheExamplesCompileForAmpereAndHopper) {
  Words problems{"gemm"};
  for (const auto& entry : std::filesystem::directory_iterator(TUNEFARM_SOURCE "/examples/cuda")) {
    if (entry.path().extension() == ".toml") problems.push_back(entry.path());
  }
  ASSERT_EQ(problems.size(), 5);
  for (const std::string& problem : problems) {
    const Ending checked =
        run({"check", problem, "--arch", "sm_80", "--arch", "9.0", "--sample", "3", "--json"});
    EXPECT_EQ(checked.code, 0) << checked.out;
    const Json results = checked.json()["results"];
    EXPECT_EQ(results[0]["device"]["generation"], "ampere");
    EXPECT_EQ(results[1]["device"]["generation"], "hopper");
    for (const Json& result : results) {
      EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok", "ok"));
      EXPECT_THAT(column(result, "/resources/registers"), testing::Each(testing::Gt(8)));
      EXPECT_EQ(result["reference"]["status"], "ok");
    }
  }
}

TEST_F(CheckCuda, ABrokenVariantGivesItsLog) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1]");
  edit("twice.cu", "// DOES", "#if MODE\n  value += nowhere;\n#endif");
  const Ending checked = run({"check", "twice.toml"});
  EXPECT_EQ(checked.code, 1);
  EXPECT_THAT(checked.out,
              AllOf(HasSubstr("for sm_90"), HasSubstr("1 of 2 configurations"),
                    HasSubstr("of MODE=1:\ntwice.cu(13): error: identifier \"nowhere\" is undefined")));
  EXPECT_THAT(evidence_with("twice.cu", "// DOES", R"(asm volatile("no.such.instruction;");)"),
              AllOf(HasSubstr("compile_error: "), HasSubstr("known instruction: 'no'")));
  EXPECT_THAT(evidence_with("twice.toml", "[sizes]", "options = [\"--fastest\"]\n[sizes]"),
              HasSubstr("--fastest"));
  EXPECT_THAT(evidence_with("twice.toml", "[sizes]", "options = [\"-arch=sm_80\"]\n[sizes]"),
              HasSubstr("leave the option -arch out"));
  EXPECT_THAT(run({"check", "twice.toml", "--arch", "sm_91"}).err, HasSubstr("unknown architecture 'sm_91'"));
  EXPECT_THAT(run({"check", "twice.toml", "--arch", "sm_70"}).err, HasSubstr("cannot compile for sm_70"));
  EXPECT_EQ(run({"check", "scale.toml", "--arch", "sm_90"}).code, 2);
}

TEST_F(CheckCuda, ArgumentsAreHeldAgainstTheKernel) {
  const auto with = [](const std::string& from, const std::string& to) {
    return evidence_with("twice.toml", from, to);
  };
  EXPECT_THAT(with("\"twice\"\n", "\"thrice\"\n"),
              HasSubstr("launch_error: the source has no kernel 'thrice'"));
  EXPECT_THAT(with(R"(["n", "x", "out"])", R"(["n", "x"])"),
              HasSubstr("takes 3 argument(s), but the list has 2"));
  EXPECT_THAT(with(R"(["n", "x", "out"])", R"(["x", "n", "out"])"),
              HasSubstr("is 'int' of 4 bytes, but 'x' is a buffer"));
  EXPECT_THAT(with("int32", "int64"), HasSubstr("but 'n' is a scalar of int64"));
  EXPECT_THAT(with("int32", "float32"), HasSubstr("but 'n' is a scalar of float32"));
  EXPECT_THAT(with("float32", "float64"),
              HasSubstr("is 'float const*' of 8 bytes, but 'x' is a buffer of float64"));
  EXPECT_THAT(with("block =", "constants = { table = \"x\" }\nblock ="),
              HasSubstr("the source has no constant 'table'"));
  edit("twice.cu", "extern", "__constant__ float table[999];\nextern");
  EXPECT_THAT(check_twice()["trials"][0].value("evidence", ""),
              HasSubstr("'table' has 3996 bytes, but 'x' has 4000"));
  EXPECT_THAT(evidence_with("twice.cu", "__global__", "__device__"),
              AllOf(HasSubstr("no kernel 'twice'"), HasSubstr("non-__global__")));
  EXPECT_EQ(evidence_with("twice.cu", "const float* x,", "const volatile float* __restrict__ x,"), "ok: ");
}

TEST_F(CheckCuda, WhatCannotLaunchIsOverTheLimits) {
  edit("twice.toml", "MODE = [0]", "MODE = \"range(5)\"");
  edit("twice.toml", "[sizes]", "options = [\"--maxrregcount={24 if MODE == 1 else 0}\"]\n[sizes]");
  edit("twice.toml", "block = [128]", R"(block = ["1024 if MODE == 2 else 128"]
shared_memory = "160 * 1024 if MODE == 3 else 0"
cluster = ["2 if MODE == 4 else 1"])");
  edit("twice.cu", "// DOES", R"(__shared__ volatile float room[1024];
  float held[100];
  room[i] = value;
  _Pragma("unroll") for (int j = 0; j < 100; ++j) held[j] = room[j];
  _Pragma("unroll") for (int j = 99; j >= 0; --j) room[j] = held[j];)");
  const Json ampere = check_twice("sm_80");
  EXPECT_THAT(column(ampere, "/evidence"),
              ElementsAre(Json(), Json(),
                          testing::ResultOf([](const Json& text) { return text.dump(); },
                                            HasSubstr("registers allow")),
                          "'twice' needs 167936 bytes of shared memory; the device allows 166912",
                          "'twice' has clusters, which need sm_90 or later"));
  EXPECT_GT(ampere["trials"][0]["resources"]["registers"], 100);
  EXPECT_EQ(ampere["trials"][0]["resources"]["spill_bytes"], 0);
  EXPECT_EQ(ampere["trials"][1]["resources"]["registers"], 24);
  EXPECT_GT(ampere["trials"][1]["resources"]["spill_bytes"], 200);
  EXPECT_EQ(ampere["trials"][3]["resources"]["shared_bytes"], 167936);
  EXPECT_THAT(column(check_twice(), "/status"), ElementsAre("ok", "ok", "over_limits", "ok", "ok"));
}

TEST_F(CheckCuda, HeadersWorkWhateverTheParametersAreCalled) {
  edit("twice.toml", "MODE = [0]", "MODE = [0]\nT = [1]\nBLOCK_DIM_X = [128]");
  edit("twice.cu", "extern", R"(#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cub/cub.cuh>
#include <cuda_runtime.h>
#include <type_traits>
static_assert(std::is_same_v<std::int32_t, int> && T == 1 && FLT_MAX > 1e38);
extern)");
  edit("twice.cu", "// DOES", R"(__shared__ cub::BlockReduce<float, BLOCK_DIM_X>::TempStorage room;
  value = cub::BlockReduce<float, BLOCK_DIM_X>(room).Sum(std::isnan(value) ? INFINITY : NAN);
  asm volatile("wgmma.fence.sync.aligned;");)");
  const Json trial = check_twice()["trials"][0];
  EXPECT_EQ(trial["status"], "ok") << trial;
}

using CheckOpenCl = Sandbox;

TEST_F(CheckOpenCl, ItReportsErrorsAndResources) {
  edit("scale.cl", "  if (i < n)",
       "#if BLOCK == 32\n  nowhere();\n#endif\n  __local volatile float room[BLOCK];\n  room[i] = 1;\n  if "
       "(i < n)");
  const Ending checked = run({"check", "scale.toml", "--all", "--json"});
  EXPECT_EQ(checked.code, 1);
  EXPECT_THAT(column(checked.result(), "/status"), ElementsAre("ok", "compile_error", "ok"));
  EXPECT_THAT(column(checked.result(), "/resources/shared_bytes"), ElementsAre(64, Json(), 256));
  EXPECT_THAT(checked.result()["trials"][1].value("evidence", ""), HasSubstr("nowhere"));
}

}  // namespace
}  // namespace tunefarm::test
