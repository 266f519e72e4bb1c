// Right and broken kernels on the real OpenCL device.
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

using Kernels = Sandbox;

TEST_F(Kernels, TheTrapsAreAllSprung) {
  const Ending tuned = run({"tune", TUNEFARM_SOURCE "/tests/problems/traps.toml", "--device", "opencl",
                            "--strategy", "exhaustive", "--timeout", "3s", "--json"});
  EXPECT_EQ(tuned.code, 0);
  const std::vector<std::pair<std::string, std::string>> by_mode{
      {"ok", ""},
      {"ok", ""},
      {"wrong_result", "out[87381] is"},
      {"wrong_result", "out[1] was never written"},
      {"wrong_result", "out[262143] is nan"},
      {"wrong_result", "at n=1: "},
      {"wrong_result", "out[262144] was written, past the end"},
      {"wrong_result", "x[0] was written, but the buffer is read-only"},
      {"crash", "signal 11"},
      {"timeout", "a launch took over 3 s"},
      {"compile_error", "traps.cl:5"},
      {"over_limits", "local memory"}};
  const Json result = tuned.result();
  ASSERT_EQ(result["trials"].size(), 24);
  for (const Json& trial : result["trials"]) {
    const auto& [status, evidence] = by_mode.at(trial["config"]["MODE"]);
    EXPECT_EQ(trial["status"], status) << trial;
    EXPECT_THAT(trial.value("evidence", ""), HasSubstr(evidence));
  }
  EXPECT_EQ(result["best"]["config"]["MODE"], 1);

  const Json best = run({"best", "traps", "--device", "opencl", "--json"}).json();
  EXPECT_EQ(best["config"], result["best"]["config"]);
  EXPECT_EQ(best["time_ms"], result["best"]["time_ms"]);
  EXPECT_EQ(best["match"], "exact");
  EXPECT_EQ(best["checked_sizes"].size(), 4);
}

TEST_F(Kernels, SubtlerFaultsAreCaughtToo) {
  edit("scale.toml", "[16, 32, 64]", "[64]\nMODE = \"range(12)\"");
  edit("scale.toml", "[[launch]]",
       "spare = { type = \"float32\", count = \"n\", access = \"scratch\" }\n[[launch]]");
  edit("scale.toml", R"(["n", "x", "out"])", R"(["n", "x", "out", "spare"])");
  write({{"scale.cl", R"(
#if MODE == 8
__attribute__((reqd_work_group_size(2, 1, 1)))
#endif
__kernel void scale(int n, __global const float* x, __global float* out
#if MODE != 9
                    , __global float* spare
#endif
) {
  const int i = get_global_id(0);
  if (i >= n) return;
  float value = 2 * x[i];
#if MODE == 1
  if (i == 0) out[-1] = value;
#elif MODE == 2
  if (i == 0) out[n] += 1;
#elif MODE == 3
  if (i == 0) out[n + 1000000] = value;
#elif MODE == 4
  value += 0 * x[i + 1];
#elif MODE == 5
  value += 0 * spare[i];
#elif MODE == 6
  if (i == 0) spare[n] = value;
#elif MODE == 7
  if (spare[i] == 1) value += 1;
  spare[i] = 1;
#elif MODE == 11
  if (!isnan(out[i])) out[1L << 40] = value;  // would see an earlier launch's result, and could skip its work
#elif MODE == 10
  if (n == 77) out[1L << 40] = value;
#endif
  out[i] = value;
})"}});
  const Json result = run(tune_scale()).result();
  EXPECT_THAT(column(result, "/status"),
              ElementsAre("ok", "wrong_result", "wrong_result", "crash", "wrong_result", "wrong_result",
                          "wrong_result", "wrong_result", "launch_error", "launch_error", "crash", "ok"));
  EXPECT_THAT(result["trials"][8].value("evidence", ""), HasSubstr("CL_INVALID_WORK_GROUP_SIZE"));
  EXPECT_THAT(result["trials"][10].value("evidence", ""), HasSubstr("at n=77: "));
  EXPECT_EQ(result["finalists"].size(), 2);
}

TEST_F(Kernels, EveryTypeArrivesAndNoUnwrittenIntegerPasses) {
  write(
      {{"scale.toml", R"(source = "scale.cl"
options = ["-DSHIFT={1 + 1}"]
[parameters]
SKIP = [-1, 0, 1, 2]
SPELLING = ["unsigned int"]
[arguments]
a = { type = "int8", value = -3 }
b = { type = "uint16", value = 60000 }
c = { type = "int64", value = "2**62 + 1" }
d = { type = "float64", value = 0.25 }
h = { type = "half", count = 1, access = "read", fill = 1.5 }
bf = { type = "bfloat16", count = 1, access = "read", fill = -2 }
wide = { type = "int64", count = 2, access = "write" }
bytes = { type = "uint8", count = 4096, access = "write" }
[launch]
kernel = "mix"
arguments = ["a", "b", "c", "d", "h", "bf", "wide", "bytes"]
global = [4096]
[verify.expected]
wide = "wide.npy"
bytes = "bytes.npy"
)"},
       {"wide.npy", npy<int64_t>("<i8", "(2,)", {(int64_t{1} << 62) + 1 - 3, 60000 + 1 + 3 - 8})},
       {"bytes.npy", npy<uint8_t>("|u1", "(4096,)", std::vector<uint8_t>(4096, 7))},
       {"scale.cl",
        R"(__kernel void mix(char a, ushort b, long c, double d, __global const half* h, __global const ushort* bf,
                  __global long* wide, __global uchar* bytes) {
  const SPELLING i = get_global_id(0);
  if (i == 0) wide[0] = c + a + (SKIP == 0);
  if (i == 1) wide[1] = b + 4 * d + 2 * vload_half(0, h) + (1 << SHIFT) * as_float((uint)bf[0] << 16);
  if (SKIP == 1 && i == 99) return;
  if (SKIP != 2 || bytes[i] != 7) bytes[i] = 7;
})"}});
  const Json result = run(tune_scale()).result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "wrong_result", "wrong_result", "ok"));
  EXPECT_THAT(result["trials"][2].value("evidence", ""), HasSubstr("bytes[99] was never written"));
  EXPECT_EQ(result["best"]["config"]["SPELLING"], "unsigned int");
}

TEST_F(Kernels, AReferenceInTheKernelsFileIsNotBlamedForItsErrors) {
  edit("scale.toml", "source = \"reference.cl\"", "");
  write({{"scale.cl",
          kScaleKernel + scale_files()["reference.cl"] + "#if BLOCK == 16\n#error too small\n#endif\n"}});
  EXPECT_THAT(column(run(tune_scale()).result(), "/status"), ElementsAre("compile_error", "ok", "ok"));
  edit("scale.cl", "x[i];", "x[i]");
  edit("scale.cl", "#error too small", "");
  const Ending broken = run(tune_scale());
  EXPECT_EQ(broken.code, 1);
  EXPECT_THAT(broken.err, AllOf(HasSubstr("3 compile_error"), HasSubstr("scale.cl:4")));
  EXPECT_THAT(run({"best", "scale.toml"}).err, HasSubstr("it failed on this model: compile_error"));
}

TEST_F(Kernels, FilesGiveInputsAndResultsForEachSize) {
  edit("scale.toml", "n = 4096", "n = 3");
  edit("scale.toml", "{ n = 77 }", "{ n = 2 }");
  edit("scale.toml", "[16, 32, 64]", "[16]");
  edit("scale.toml", "\"read\"", R"("read", file = "x_{n}.npy")");
  edit("scale.toml", kScaleToml.substr(kScaleToml.find("[verify.reference]")),
       "expected.out = \"out_{n}.npy\"\n");
  write({{"x_3.npy", npy<double>("<f8", "(3,)", {1, 2, 3})},
         {"out_3.npy", npy<float>("<f4", "(3,)", {2, 4, 6})},
         {"x_2.npy", npy<float>("<f4", "(2,)", {5, 6})},
         {"out_2.npy", npy<float>("<f4", "(2,)", {10, 12.5})}});
  EXPECT_THAT(run(tune_scale()).err, HasSubstr("at n=2: out[1] is 12, but should be 12.5"));
  edit("scale.toml", "[verify]", "[verify]\ntolerance.out = { atol = 0.6 }");
  EXPECT_EQ(run(tune_scale()).code, 0);
  EXPECT_THAT(run(tune_scale() + Words{"--size", "n=9"}).err,
              HasSubstr("scale.toml:11: there is no file 'x_9.npy'"));
}

TEST_F(Kernels, AT1ProblemWithItsKernelRuns) {
  write({{"scale.json",
          R"({"ConfigurationSpace": {"TuningParameters": [{"Name": "BLOCK", "Values": "[16, 64]"}]},
    "KernelSpecification": {"Language": "OpenCL", "KernelName": "scale", "KernelFile": "scale.cl", "GlobalSizeType": "OpenCL",
      "ProblemSize": [1000], "GlobalSize": {"X": "1000"}, "LocalSize": {"X": "BLOCK"}, "Arguments": [
        {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 1000},
        {"Name": "x", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "Size": "ProblemSize[0]", "FillType": "Random"},
        {"Name": "out", "Type": "float", "MemoryType": "Vector", "Size": 1000, "FillType": "Constant", "FillValue": 0.0}]}})"}});
  EXPECT_THAT(column(run({"tune", "scale.json", "--no-verify", "--json"}).result(), "/status"),
              ElementsAre("ok", "ok"));
}

TEST_F(Kernels, GemmIsRightInBothShapesAtAwkwardSizes) {
  const Json result =
      run({"tune", "gemm", "--size", "m=101,n=75,k=130", "--budget", "10", "--json"}).result();
  EXPECT_THAT(column(result, "/status"), AllOf(testing::SizeIs(10), testing::Each("ok")));
  EXPECT_THAT(column(result, "/config/PACKED"), AllOf(testing::Contains(0), testing::Contains(1)));
  EXPECT_EQ(result["trials"][0]["config"], run({"space", "gemm", "--json"}).json()["default"]);
  EXPECT_EQ(run({"best", "gemm", "--size", "m=101,n=75,k=130", "--json"}).json()["config"],
            result["best"]["config"]);
}

TEST_F(Kernels, TheExamplesTune) {
  int examples = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(TUNEFARM_SOURCE "/examples")) {
    const std::string folder = entry.path().parent_path().filename();
    if (entry.path().extension() != ".toml" || folder == "cuda" || folder == "nvcc") continue;
    const Json result =
        run({"tune", entry.path(), "--budget", "6", "--timeout", "60s", "--allow-commands", "--json"})
            .result();
    EXPECT_THAT(column(result, "/status"), AllOf(testing::SizeIs(6), testing::Each("ok"))) << entry.path();
    EXPECT_GT(result["best"]["gflops"], 0);
    ++examples;
  }
  EXPECT_GE(examples, 3);
}

}  // namespace
}  // namespace tunefarm::test
