// The CUDA device, against the stand-in driver.
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

using Cuda = WithStandIn;
using testing::Contains;
using testing::Each;

// The traps, the examples, a killed worker, and gemm through the runtime library.
TEST_F(Cuda, TheGpuChecksPassInRehearsal) {
  const std::string checks = libraries_.parent_path() / "gpu_checks";
  const auto output_of_checks = [&](bool passes = true) {
    const File log("log", O_WRONLY | O_CREAT | O_TRUNC);
    EXPECT_EQ(Child({checks, {checks, TUNEFARM_BINARY, TUNEFARM_SOURCE, "--rehearse"}, log.fd(), log.fd()})
                      .wait_for_end() == 0,
              passes);
    return read_file("log", 1 << 20);
  };
  show_card_to_opencl();
  EXPECT_THAT(output_of_checks(), AllOf(HasSubstr("no GPU result"), HasSubstr("the speed of cuBLAS"),
                                        HasSubstr("over 256 work-items pass"),
                                        HasSubstr("at work, and 0 now"), HasSubstr("\n0 failed")));
  EXPECT_THAT(lines_of("journal", "launch "),
              AllOf(Contains(HasSubstr("cluster=4,1,1")), Contains(HasSubstr("shared=60000"))));
  set("CUDA_VISIBLE_DEVICES", "");
  EXPECT_THAT(output_of_checks(), testing::StartsWith("skipped: "));
  unsetenv("CUDA_VISIBLE_DEVICES");
  set("TUNEFARM_NVRTC", "/nowhere/libnvrtc.so");
  EXPECT_THAT(output_of_checks(false), HasSubstr("FAILED: cuda:0 cannot be used"));
}

TEST_F(Cuda, TheGpuChecksPassInRehearsalForKernels) {
  const std::string checks = libraries_.parent_path() / "gpu_checks";
  const File log("log", O_WRONLY | O_CREAT);
  Child child(
      {checks, {checks, TUNEFARM_BINARY, TUNEFARM_SOURCE, "kernels", "--rehearse"}, log.fd(), log.fd()});
  EXPECT_EQ(child.wait_for_end(), 0);
  EXPECT_THAT(read_file("log", 1 << 20),
              AllOf(HasSubstr("the speed of cuBLAS"), HasSubstr("the speed of the two calls"),
                    HasSubstr("the speed of a copy"), HasSubstr("\n0 failed")));
}

TEST_F(Cuda, DevicesSaysWhyItIsUnavailable) {
  const auto reason = [] {
    const Json found = run({"devices", "--json"}).json();
    for (const Json& entry : found["unavailable"]) {
      if (entry["backend"] == "cuda") return entry.value("reason", "");
    }
    return std::string();
  };
  EXPECT_EQ(reason(), "");
  set("STANDIN_DRIVER", "12040");
  EXPECT_THAT(reason(), AllOf(HasSubstr("cuda:0 cannot be used: NVRTC 13"),
                              HasSubstr("too new for a driver of CUDA 12")));
  set("STANDIN_DRIVER", "11080");
  EXPECT_THAT(reason(), HasSubstr("the driver is for CUDA 11.8"));
  unsetenv("STANDIN_DRIVER");
  set("TUNEFARM_NVRTC", "/nowhere/libnvrtc.so");
  EXPECT_THAT(reason(), HasSubstr("NVRTC is not installed (/nowhere/"));
  set("STANDIN_INIT_ERROR", "100");
  EXPECT_THAT(reason(), HasSubstr("CUDA_ERROR_NO_DEVICE"));
  EXPECT_THAT(run({"devices"}).out, HasSubstr("cuda: the driver does not start"));
  const Ending tuned = tune_twice();
  EXPECT_EQ(tuned.code, 1);
  EXPECT_THAT(tuned.err, HasSubstr("no device: the driver does not start"));
}

TEST_F(Cuda, AStickyErrorCostsOneTrialAndNoMisfitIsLaunched) {
  edit("twice.toml", "MODE = [0]", "MODE = \"range(7)\"");
  edit("twice.toml", "block = [128]", "block = [\"256 if MODE == 5 else 128\"]");
  edit("twice.cu", "void twice(int n,",
       "void __launch_bounds__(128) twice(\n#if MODE == 4\n  short more,\n#endif\n  int n,");
  edit("twice.cu", "// DOES",
       "if (MODE == 1) __trap();\n  if (MODE == 2) out[n + 100000] = 0;\n  assert(MODE != 3);");
  const Json result = tune_twice().result();
  EXPECT_THAT(column(result, "/status"),
              ElementsAre("ok", "crash", "crash", "crash", "launch_error", "over_limits", "ok"));
  EXPECT_THAT(result["trials"][2].value("evidence", ""),
              HasSubstr("running twice failed with CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_THAT(result["trials"][3].value("evidence", ""), HasSubstr("CUDA_ERROR_ASSERT"));
  EXPECT_THAT(column(result, "/resources/registers"), Each(testing::Gt(0)));
  EXPECT_THAT(lines_of("journal", "launch twice"), Each(HasSubstr("block=128,1,1")));
}

TEST_F(Cuda, ABatchDoesNotCoverUpForARunThatWritesNothing) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1]");
  edit("twice.toml", "MS = 1", "MS = 0.01");
  write({{"twice.cu", "__device__ unsigned runs;\n" + read_file("twice.cu", 1 << 20)}});
  edit("twice.cu", "// DOES",
       "if (blockIdx.x + threadIdx.x == 0 && runs++ > 2 && MODE == 1 && runs % 31 != 20) return;");
  EXPECT_THAT(column(tune_twice().result(), "/status"), ElementsAre("ok", "wrong_result"));
}

TEST_F(Cuda, SourcesAsPeopleHaveThemWorkOrGetAHint) {
  edit("twice.toml", "[sizes]", "options = [\"-O3\", \"-std=c++11\", \"--expt-relaxed-constexpr\"]\n[sizes]");
  const std::string kernel = read_file("twice.cu", 1 << 20);
  const auto check_with = [&](const std::string& head) {
    write({{"twice.cu", head + kernel}});
    return run({"check", "twice.toml", "--arch", "sm_90"});
  };
  const Ending forced = check_with("#include \"cuda_fp16.h\"\n#include <inttypes.h>\n#define MODE 0\n");
  EXPECT_EQ(forced.code, 0) << forced.out;
  EXPECT_THAT(forced.err, HasSubstr("put #ifndef MODE around"));
  const Ending for_nvcc = check_with(R"(#include <iostream>
#include <vector>
#include "cublas_v2.h"
#define CHECK(call) report(call, __LINE__)
using namespace std;
static cublasHandle_t handle;
void report(cudaError_t code, int line) { cerr << "}" << cudaGetErrorString(code) << line; }
namespace {
struct Timer {
  cudaEvent_t start, stop;
};
constexpr int kUnused = 1, kOffset = 2;
float helper(float x) { return x + kOffset; }
}
template <class T> constexpr bool kIsPointer = false;
template <class T> constexpr bool kIsPointer<T*> = true;
template <class T> const int kStars = 0;
template <class T> const int kStars<T*> = 1;
struct Point { int x; };
std::ostream& operator<<(std::ostream& to, Point point) { return to << point.x; }
void init(float* x) {
  x[0] = rand();
}
__global__ void other(float* x) {
  static_assert(kIsPointer<float*> && kStars<float*> == 1, "both are specialised");
  const float init = helper(x[0]);
  x[0] = init;
}
template <class T>
void launch(std::vector<T>& x) {
#pragma omp parallel
  other<<<1, 1>>>(x.data());
}
int main() {
  CHECK(cudaDeviceSynchronize());
}
)");
  EXPECT_EQ(for_nvcc.code, 0) << for_nvcc.out;
  EXPECT_THAT(check_with("#include <vector>\nint main() {\n}\n__device__ std::vector<int> all;\n").out,
              testing::AllOf(HasSubstr("twice.cu(4)"), HasSubstr("__CUDACC_RTC__")));
  EXPECT_THAT(check_with("#include <settings.h>\n").out, HasSubstr("cannot open source file"));
  EXPECT_THAT(check_with("template <int MODE> struct Tile;\n").out, HasSubstr("need other names"));
}

TEST_F(Cuda, AHeaderIsCudaAndSoIsWhatTheLanguageSays) {
  write({{"twice.CUH", kTwiceKernel}, {"twice.txt", kTwiceKernel}});
  for (const char* source : {R"("twice.CUH")", "'twice.txt'\nlanguage = 'CUDA'"}) {
    write({{"other.toml", replaced(kTwiceToml, R"("twice.cu")", source)}});
    EXPECT_EQ(run({"check", "other.toml", "--arch", "sm_90"}).code, 0) << source;
  }
}

// With TERMS=1 it leaves the constant out.
TEST_F(Cuda, AT1ProblemIsVerifiedWithItsConstantAndSharedMemory) {
  write(
      {{"add.hip", R"(#ifndef kernel_tuner
#define TERMS 2
#endif
__constant__ float shift[1];
__global__ void add(const float* x, float* out) {
  extern __shared__ float terms[];
  terms[2 * threadIdx.x] = x[threadIdx.x];
  terms[2 * threadIdx.x + 1] = shift[0];
  out[threadIdx.x] = 0;
  for (int i = 0; i < TERMS; ++i) out[threadIdx.x] += terms[2 * threadIdx.x + i];
})"},
       {"add.json",
        R"t1({"ConfigurationSpace": {"TuningParameters": [{"Name": "TERMS", "Values": "[1, 2]", "Default": "2"}]},
 "KernelSpecification": {"Language": "CUDA", "KernelName": "add", "KernelFile": "add.hip",
  "LocalSize": {"X": "32"}, "GlobalSize": {"X": "1"}, "SharedMemory": 256,
  "Arguments": [
   {"Name": "shift", "Type": "float", "MemoryType": "Symbol", "Size": 1, "FillValue": 3},
   {"Name": "x", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "Size": 32, "FillType": "Generator", "DataSource": "i / 2"},
   {"Name": "out", "Type": "float", "MemoryType": "Vector", "Size": 32, "FillValue": 0}],
  "ReferenceArguments": [{"TargetName": "out", "FillType": "Generator", "DataSource": "i / 2 + 3"}]}})t1"}});
  const Json result = run({"tune", "add.json", "--device", "cuda", "--json"}).result();
  EXPECT_EQ(result["best"]["config"]["TERMS"], 2);
  EXPECT_EQ(result["verified"], true);
  EXPECT_EQ(result["trials"][1]["status"], "wrong_result");
}

TEST_F(Cuda, APortNeedsANameOfItsOwn) {
  ASSERT_EQ(tune_twice().code, 0);
  write({{"port.cl", "__kernel void k(__global float* out) { out[0] = 1; }"}, {"port.toml", R"(name = "twice"
source = "port.cl"
arguments.out = { type = "float32", count = 1, access = "write" }
launch = [{ kernel = "k", arguments = ["out"], global = [1] }])"}});
  EXPECT_THAT(run({"tune", "port.toml", "--no-verify"}).err, HasSubstr("another `name`"));
}

TEST_F(Cuda, AMistakeInTheLaunchIsTheProblemFiles) {
  edit("twice.toml", R"(["n", "x", "out"])", R"(["n", "out"])");
  const Ending tuned = tune_twice();
  EXPECT_EQ(tuned.code, 2);
  EXPECT_THAT(tuned.err, AllOf(HasSubstr("twice.toml:15"), HasSubstr("takes 3 argument(s)")));
}

TEST_F(Cuda, AThousandTrialsLeakNothing) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1]\nTURN = \"range(500)\"");
  edit("twice.toml", "MS = 1", "MS = 200");
  edit("twice.toml", "[[launch]]",
       "spare = { type = \"int8\", count = \"TURN\", access = \"scratch\" }\n[[launch]]");
  edit("twice.toml", R"(["n", "x", "out"])", R"(["n", "x", "out", "spare"])");
  edit("twice.cu", "float* out)", "float* out, char* spare)");
  // A program with a variable is loaded anew for each trial.
  write({{"twice.cu", "__device__ float offset = MODE;\n" + read_file("twice.cu", 1 << 20)}});
  edit("twice.cu", "// DOES", "value += offset;");
  const Json result = tune_twice().result();
  ASSERT_EQ(result["trials"].size(), 1000);
  EXPECT_EQ(result["failures"], Json({{"wrong_result", 500}}));
  // Before each variant's module is loaded; the qualifying round and the finals hold many at once.
  std::map<std::string, size_t> states;
  for (const std::string& state : lines_of("journal", "live ")) ++states[state];
  EXPECT_LT(states.size(), 80);
  size_t usual = 0;
  for (const auto& [state, times] : states) usual += times > 100 ? times : 0;
  EXPECT_GE(usual, 990);
}

TEST_F(Cuda, VerdictsAreTheSameWhereverTheExpectedOutputsLie) {
  edit("twice.toml", "n = 1000", "n = 100000");
  edit("twice.toml", "MS = 1", "MS = 200");
  edit("twice.toml", "[verify.reference]", "[verify]\nrtol = 1e-3\natol = 0\n[verify.reference]");
  edit("twice.cu", "// DOES",
       "value *= MODE == 1 ? 1.00099f : MODE == 2 && i == 99999 ? 1.00101f : MODE == 3 && i == 5 ? -1 : 1;");
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1]");
  EXPECT_THAT(column(tune_twice().result(), "/status"), ElementsAre("ok", "ok"));
  edit("twice.toml", "MODE = [0, 1]", "MODE = [2, 3, 4]");
  for (const char* setting : {"STANDIN_NO_NVML", "STANDIN_NO_VMM", "STANDIN_MEMORY"}) {
    set(setting, "1500000");
    const Json result = tune_twice({"--fresh"}).result();
    EXPECT_THAT(column(result, "/status"), ElementsAre("wrong_result", "wrong_result", "ok")) << setting;
    EXPECT_THAT(result["trials"][0].value("evidence", ""), HasSubstr("out[99999] is"));
  }
}

TEST_F(Cuda, ALackOfMemoryIsNotRemembered) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1]");
  edit("twice.toml", "[[launch]]",
       "spare = { type = \"int8\", count = \"MODE * 15 * 2**20\", access = \"scratch\" }\n[[launch]]");
  edit("twice.toml", R"(["n", "x", "out"])", R"(["n", "x", "out", "spare"])");
  edit("twice.cu", "float* out)", "float* out, char* spare)");
  set("STANDIN_MEMORY", std::to_string(16 << 20));
  const Json result = tune_twice().result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "over_limits"));
  EXPECT_THAT(result["trials"][1].value("evidence", ""), HasSubstr("CUDA_ERROR_OUT_OF_MEMORY"));
  EXPECT_EQ(stored_outcomes().size(), 3) << "the trial that passed, its check and its sanitizing";
}

TEST_F(Cuda, TheHostsDelaysAreNoPartOfATime) {
  set("STANDIN_LATENCY_MS", "5");
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1, 2]");
  edit("twice.cu", "standin_take_ms(MS);",
       "standin_take_ms(MODE == 0 ? 1 : MODE == 1 ? 0.00325 : i < n && out[i] == out[i] ? 0.001 : 0.05);");
  edit("twice.toml", "n = 1000", "n = 128");
  // The second is finer than one pair of events can tell. The third skips its work where it finds it done.
  const std::vector<Json> times = column(tune_twice().result(), "/time_ms");
  EXPECT_NEAR(times.at(0), 1, 1e-3);
  EXPECT_NEAR(times.at(1), 0.00325, 2e-5);
  EXPECT_NEAR(times.at(2), 0.045, 1e-3);
}

TEST_F(Cuda, AColdCacheIsClearedAndKeptApart) {
  ASSERT_EQ(tune_twice().code, 0);
  EXPECT_THAT(lines_of("journal", "memset"), IsEmpty());
  const Ending cold = tune_twice({"--cache", "Cold"});
  EXPECT_EQ(cold.json()["problem"], "twice@cold");
  EXPECT_THAT(column(cold.result(), "/reused"), ElementsAre(false));
  EXPECT_GT(lines_of("journal", "memset 1048576").size(), 31);
  for (const Words& name :
       {Words{"twice@cold"}, {"twice", "--cache", "cold"}, {"twice.toml", "--cache", "cold"}})
    EXPECT_EQ(run(Words{"best", "--json"} + name).json()["campaign"], cold.json()["campaign"]);
  EXPECT_NE(run({"best", "twice", "--json"}).json()["campaign"], cold.json()["campaign"]);
  EXPECT_EQ(run({"tune", "scale.toml", "--objective", "energy"}).code, 2);
}

TEST_F(Cuda, ThrottledSamplesAreTakenAgainButNotForEver) {
  set("STANDIN_THROTTLE", "6");  // two runs of the reference and the first check take three
  set("STANDIN_OTHER_PROCESSES", "2");
  const Ending tuned = tune_twice();
  const Json trial = tuned.result()["trials"][0];
  EXPECT_THAT(trial["samples_ms"], Each(testing::Lt(1.1)));
  EXPECT_EQ(trial["conditions"]["retaken_samples"], 3);
  EXPECT_EQ(trial["conditions"]["throttled_samples"], 0);
  EXPECT_GT(trial["conditions"]["temperature_c"], 0);
  EXPECT_GT(trial["conditions"]["clock_mhz"], 0);
  EXPECT_EQ(trial["conditions"]["other_processes"], 2);
  EXPECT_THAT(tuned.err, HasSubstr("1 of 1 trials on Stand-in GPU sm_90 were timed while other processes"));

  set("STANDIN_THROTTLE", "always");
  const Ending hot = tune_twice({"--fresh"});
  EXPECT_NEAR(hot.result()["best"]["time_ms"], 3, 0.01);
  EXPECT_EQ(hot.result()["trials"][0]["conditions"]["retaken_samples"], 4);
  EXPECT_THAT(hot.err, HasSubstr("while it was throttled"));
}

TEST_F(Cuda, EachObjectiveHasItsOwnWinner) {
  edit("twice.toml", "MODE = [0]", "MODE = [0, 1, 2]");
  edit("twice.toml", "MS = 1", "MS = \"10 if MODE == 0 else 15 if MODE == 1 else 100\"");
  edit("twice.toml", "WATTS = 100", "WATTS = \"90000 if MODE == 0 else 12000 if MODE == 1 else 600\"");
  EXPECT_EQ(tune_twice().result()["best"]["config"]["MODE"], 0);
  EXPECT_EQ(tune_twice({"--objective", "edp"}).result()["best"]["config"]["MODE"], 1);
  const Json best = tune_twice({"--objective", "energy"}).result()["best"];
  EXPECT_EQ(best["config"]["MODE"], 2);
  EXPECT_NEAR(best["energy_mj"], 60000, 20000);

  ASSERT_EQ(run({"export", "twice@energy", "-o", "bundle.json"}).code, 0);
  ASSERT_EQ(run({"import", "bundle.json", "--data-dir", "other"}).code, 0);
  const Words ask{"best", "twice", "--objective", "energy", "--data-dir", "other", "--json"};
  EXPECT_EQ(run(ask).json()["energy_mj"], best["energy_mj"]);
  const Json borrowed = run(ask + Words{"--model", "NVIDIA H200"}).json();
  EXPECT_EQ(borrowed["match"], "generation");
  EXPECT_EQ(borrowed["config"]["MODE"], 2);
  EXPECT_THAT(run(ask + Words{"--model", "AMD Instinct MI250X"}).err, HasSubstr("is for CUDA"));
  EXPECT_THAT(run({"export", "twice@energy", "--format", "profiles-csv"}).out, HasSubstr("energy_mj"));
  ASSERT_EQ(run({"export", "twice@energy", "--format", "kernel-tuner", "-o", "trials.json"}).code, 0);
  EXPECT_THAT(read_file("trials.json", 1 << 20), HasSubstr("energy_mj"));
  EXPECT_THAT(run({"import", "trials.json"}).err, HasSubstr("ranks by time"));

  set("STANDIN_NO_ENERGY", "1");
  const Ending refused = tune_twice({"--objective", "energy", "--fresh"});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("this device tells no energy"));
}

TEST_F(Cuda, EachVariantIsCompiledOnceAndAheadOfItsDevice) {
  set("STANDIN_DEVICES", "8.0,9.0,9.0");
  edit("twice.toml", "MODE = [0]", "MODE = [0]\nTURN = \"range(20)\"");
  edit("twice.cu", "// DOES", "value += 0 * TURN;");
  const Json devices = run({"devices", "--json"}).json()["devices"];
  const std::string last = devices.back()["uuid"];
  const Json results =
      tune_twice({"--device", "cuda:0", "--device", "cuda:1", "--device", "cuda:" + last, "--compilers", "6"})
          .json()["results"];
  ASSERT_EQ(results.size(), 2);
  EXPECT_THAT(results[0]["device"].value("driver", ""), testing::EndsWith("for sm_80"));
  EXPECT_THAT(column(results[1], "/status"), AllOf(Each("ok"), testing::SizeIs(20)));
  EXPECT_THAT(lines_of("journal", "launch twice"), Contains(HasSubstr("device=2")));
  // For each architecture: the variants, the reference, and our own kernels.
  const Words compilations = lines_of("compiles");
  EXPECT_EQ(compilations.size(), 2 * 22);
  const auto is_ahead = [&](const std::string& line) {
    return !std::filesystem::exists("standin/journal-" + std::string(split(line, ' ').at(1)));
  };
  EXPECT_GT(std::ranges::count_if(compilations, is_ahead), 10);
}

TEST_F(Cuda, ALostDeviceBlamesNoVariant) {
  set("STANDIN_DEVICES", "9.0,9.0");
  edit("twice.toml", "MODE = [0]", "MODE = [0]\nTURN = \"range(100)\"");
  edit("twice.cu", "// DOES", "value += 0 * TURN;");
  Command coordinator({"coordinator", "--listen", "127.0.0.1:0"});
  Command worker({"worker", "--device", "cuda:0", "--device", "cuda:1"});
  const auto workers = [] { return run({"status", "--json"}).json()["workers"]; };
  ASSERT_TRUE(eventually([&] { return workers().size() == 2; }));
  Command submitter({"submit", "twice.toml", "--strategy", "exhaustive", "--wait", "--json"});
  ASSERT_TRUE(eventually([&] { return lines_of("journal", "launch twice device=0").size() > 100; }));
  write({{"standin/lost-0", ""}});
  EXPECT_THAT(column(submitter.finish().result(), "/status"), AllOf(Each("ok"), testing::SizeIs(100)));
  EXPECT_TRUE(eventually(
      [&] { return workers().dump().find("the driver no longer reports it") != std::string::npos; }));
  std::filesystem::remove("standin/lost-0");
  EXPECT_TRUE(eventually([&] { return workers().dump().find("quarantined") == std::string::npos; }));
}

}  // namespace
}  // namespace tunefarm::test
