// The folders of write_reproduction, built and run on the real OpenCL device and on CUDA's stand-in.
#include "worker/reproduce/reproduce.h"

#include "backends/cuda/architecture.h"
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

Problem load_to_reproduce(const std::string& path, const ProblemOverrides& overrides = {}) {
  return load_problem(ProblemFiles::on_disk(path), overrides);
}

Ending in_shell(const std::string& line) {
  const std::string name = random_token();
  const File output(name, O_WRONLY | O_CREAT);
  const int status = Child({"sh", {"sh", "-c", line}, output.fd(), output.fd()}).wait_for_end();
  return {WEXITSTATUS(status), read_file(name, 1 << 20), ""};
}

void expect_shown(const Reproduction& trial, int code, const std::string& evidence) {
  const std::string folder = random_token();
  write_reproduction(trial, folder);
  const Ending ran = in_shell(
      "cd " + folder + " && make -s CFLAGS='-std=c99 -pedantic -Wall -Wextra -Werror' && RUNS=5 ./host");
  EXPECT_EQ(ran.code, code) << to_string(trial.config) << "\n" << ran.out;
  EXPECT_THAT(ran.out, HasSubstr(evidence));
}

class Reproduce : public Sandbox {
 protected:
  Reproduce() { setenv("POCL_CACHE_DIR", (root_ / "pocl").c_str(), 1); }
  ~Reproduce() override {
    for (const char* name : {"POCL_CACHE_DIR", "OPENCL_LAYERS", "STANDIN_OPENCL"}) unsetenv(name);
  }

  static Reproduction trial_of(const Problem& problem, int mode, const std::string& evidence = "") {
    const auto config = [](int number) { return Config{{"MODE", Value(number)}, {"BLOCK", Value(64)}}; };
    return {problem,      small_gpu(), problem.sizes[0],
            config(mode), config(0),   failure(Status::kWrongResult, evidence),
            {},           "t1"};
  }
};

TEST_F(Reproduce, ShowsEveryTrap) {
  const Problem traps = load_to_reproduce(TUNEFARM_SOURCE "/tests/problems/traps.toml", {{{{"n", 4096}}}});
  expect_shown(trial_of(traps, 1), 0, "ok: no failure in 5 run(s)");
  expect_shown(trial_of(traps, 2), 10, "wrong_result: out[1365] is");
  expect_shown(trial_of(traps, 3), 10, "out[1] was never written");
  expect_shown(trial_of(traps, 4), 10, "out[4095] is nan");
  expect_shown(trial_of(traps, 5), 0, "ok: ");
  expect_shown(trial_of(traps, 5, "at n=1000: y[960] is 0"), 10, "(40 of 1000 elements are wrong");
  expect_shown(trial_of(traps, 6), 10, "out[4096] was written, past the end");
  expect_shown(trial_of(traps, 7), 10, "x[0] was written, but the buffer is read-only");
  expect_shown(trial_of(traps, 8, "at n=65537: signal 11"), 14, "crash: signal 11");
  expect_shown(trial_of(traps, 10), 11, "traps.cl:5");
  expect_shown(trial_of(traps, 11), 12, "bytes of local memory");
  Reproduction endless = trial_of(traps, 9);
  endless.outcome.launch_limit_s = 0.5;
  expect_shown(endless, 15, "timeout: it took over 0.5 s");
}

TEST_F(Reproduce, GivesTheStatusesOfTuningUnderNvidiasOpenCl) {
  const auto layer = std::filesystem::path(TUNEFARM_BINARY).parent_path() / "tests/libopencl_standin.so";
  setenv("OPENCL_LAYERS", layer.c_str(), 1);
  setenv("STANDIN_OPENCL", "nvidia", 1);
  const Problem traps = load_to_reproduce(TUNEFARM_SOURCE "/tests/problems/traps.toml", {{{{"n", 4096}}}});
  Reproduction wide = trial_of(traps, 1);
  wide.config = {{"MODE", Value(1)}, {"BLOCK", Value(1024)}};
  expect_shown(wide, 0, "ok: no failure");
  expect_shown(trial_of(traps, 8), 14, "crash: clFinish gave the OpenCL error -36");
  expect_shown(trial_of(traps, 11), 12, "uses too much shared data");
}

TEST_F(Reproduce, TakesEveryKindOfArgument) {
  write({{"x.npy", npy<double>("<f8", "(2,)", {1.5, -2})},
         {"wide.npy", npy<int64_t>("<i8", "(2,)", {(int64_t{1} << 62) - 2, 60000})},
         {"halves.npy", npy<float>("<f4", "(2,)", {0.375, -0.5})},
         {"mix.toml", R"toml(source = "mix.cl"
options = ["-DONE={3 - 2}"]
[parameters]
MODE = "range(8)"
BLOCK = [64]
[arguments]
a = { type = "int8", value = -3 }
b = { type = "uint16", value = 60000 }
c = { type = "int64", value = "2**62 + 1" }
d = { type = "float64", value = 0.25 }
x = { type = "half", count = 2, access = "read", file = "x.npy" }
tile = { type = "float32", count = "BLOCK", access = "local" }
spare = { type = "float32", count = "2 + MODE", access = "scratch" }
wide = { type = "int64", count = 2, access = "write" }
halves = { type = "half", count = 2, access = "write" }
brain = { type = "bfloat16", count = 1, access = "readwrite", fill = -2 }
bytes = { type = "uint8", count = 4096, access = "write" }
[[launch]]
kernel = "first"
arguments = ["d", "x", "tile", "spare"]
local = [2, 1]
groups = [1, 1]
[[launch]]
kernel = "second"
arguments = ["a", "b", "c", "spare", "wide", "halves", "brain", "bytes"]
global = [4096]
[verify]
expected = { wide = "wide.npy", halves = "halves.npy" }
reference = { kernel = "plain", arguments = ["brain", "bytes"], global = [4096] }
)toml"},
         {"mix.cl", R"(
#if MODE == 0
#error "the reference needs the variant's macros"
#elif MODE == 6
__attribute__((reqd_work_group_size(4, 1, 1)))
#endif
__kernel void first(
#if MODE == 7
    long d,
#else
    double d,
#endif
    __global const half* x, __local float* tile, __global float* spare) {
  const int i = get_global_id(0);
  tile[1 - i] = d * vload_half(i, x);
  barrier(CLK_LOCAL_MEM_FENCE);
  spare[i] = tile[1 - i] + (MODE == 5 && !isnan(spare[i]));
}
__kernel void second(char a, ushort b, long c, __global float* spare, __global long* wide, __global half* halves,
                     __global ushort* brain, __global uchar* bytes) {
  const int i = get_global_id(0);
  if (MODE != 4) bytes[i] = i;
  if (i < 2) vstore_half(spare[i] * 1.001f, i, halves);
  if (i > 0) return;
  wide[0] = c + a + (MODE == 2);
  wide[1] = b * ONE;
  brain[0] += MODE == 3 ? 64 : 1;
}
__kernel void plain(__global ushort* brain, __global uchar* bytes) { bytes[get_global_id(0)] = get_global_id(0); }
)"}});
  const Problem mix = load_to_reproduce("mix.toml");
  expect_shown(trial_of(mix, 1), 0, "ok: ");
  expect_shown(trial_of(mix, 2), 10, "wide[0] is 4611686018427387903, but should be 4611686018427387902");
  expect_shown(trial_of(mix, 3), 10,
               "brain[0] is -3, but should be -2 (1 of 1 elements are wrong; rtol 0.02, atol 0.04)");
  expect_shown(trial_of(mix, 4), 10, "(4096 of 4096 elements are wrong");
  expect_shown(
      trial_of(mix, 5), 10,
      "should be 0.375 (2 of 2 elements are wrong; rtol 0.004, atol 0.00175)\n  while checking run 2");
  expect_shown(trial_of(mix, 6), 13, "launch_error: clEnqueueNDRangeKernel gave the OpenCL error -54");
  expect_shown(trial_of(mix, 7), 13, "argument 1 of 'first' does not take 'd'");
  expect_shown(trial_of(load_to_reproduce("mix.toml", {{}, false}), 2), 0, "ok: ");
}

TEST_F(Reproduce, KeepsTextAsTextAndSaysWhichDeviceItTook) {
  const std::string name = R"("../o\"ut */ ?)"
                           R"(?/ %s $(x)\n#error \\")";
  edit("scale.toml", "\nout =", "\n" + name + " =");
  edit("scale.toml", "\"out\"]", name + "]");
  edit("scale.toml", "\"out\"]", name + "]");
  write({{"factor.h", "#define FACTOR 3\n"}});
  const Problem problem = load_to_reproduce("scale.toml");
  Reproduction trial = trial_of(problem, 0, "```\n# one\r# two");
  trial.device.model = "A \"GPU\"\n#error";
  write_reproduction(trial, "deep/bug");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator("deep"), {}), 1);
  EXPECT_THAT(read_file("deep/bug/README.md", 1 << 20),
              AllOf(HasSubstr("\n    ```\n    # one # two\n"), Not(HasSubstr("\n#error")),
                    HasSubstr("BLOCK=64"), HasSubstr("n=4096")));

  const Ending ran = in_shell("make -C deep/bug run");
  EXPECT_NE(ran.code, 0);
  EXPECT_THAT(ran.out, AllOf(HasSubstr("wrong_result: ../o\"ut */ ?\?/ %s $(x)\n#error \\[0] is"),
                             HasSubstr("using 0:0"), HasSubstr("not the trial's device, A \"GPU\"")));
  EXPECT_THAT(in_shell("make -C deep/bug run DEVICE=9:9").out,
              HasSubstr("cannot run: there is no OpenCL device 9:9"));
}

TEST_F(Reproduce, RefusesAFolderInUseAndATrialWithoutSource) {
  Problem problem = load_to_reproduce("scale.toml");
  Reproduction trial = trial_of(problem, 0);
  const auto refusal = [&](const char* folder) {
    return error_of([&] { write_reproduction(trial, folder); });
  };
  std::filesystem::create_directory("bug");
  EXPECT_EQ(refusal("bug"), "no error");
  EXPECT_THAT(refusal("bug"), HasSubstr("not empty"));
  EXPECT_THAT(refusal("scale.cl"), HasSubstr("cannot be made a folder"));
  for (const char* backend : {kReplayBackend, kImportBackend}) {
    trial.device.backend = backend;
    EXPECT_THAT(refusal("other"), HasSubstr("no source to run"));
  }
  trial.device = small_gpu();
  problem.kind = SpaceSpec{"it is a recording"};
  EXPECT_THAT(refusal("other"), HasSubstr("it is a recording"));
  EXPECT_FALSE(std::filesystem::exists("other"));
}

class ReproduceCuda : public WithStandIn {
 protected:
  void SetUp() override {
    WithStandIn::SetUp();
    set("LIBCUDA", libraries_ / "libcuda.so.1");
    set("NVRTC", libraries_ / "libnvrtc-spy.so");
  }

  static Reproduction trial_of(const Problem& problem, const Config& config) {
    return {problem, cuda::describe_architecture(90), problem.sizes[0], config, config, {}, {}, "t1"};
  }
};

TEST_F(ReproduceCuda, TakesEveryKindOfArgument) {
  for (const std::string file : {"arguments.toml", "arguments.cu"})
    std::filesystem::copy(TUNEFARM_SOURCE "/tests/problems/" + file, file);
  const Config config{{"WORDS", Value(15000)}, {"BOUND", Value(256)}};
  expect_shown(trial_of(load_to_reproduce("arguments.toml"), config), 0, "ok: no failure in 5 run(s)");
  // Only values change, so the stand-in builds nothing again.
  edit("arguments.toml", "value = -3", "value = -4");
  expect_shown(trial_of(load_to_reproduce("arguments.toml"), config), 10, "wrong_result: out[0] is");
  edit("arguments.toml", "\"4 * WORDS\"", "4");
  expect_shown(trial_of(load_to_reproduce("arguments.toml"), config), 14, "CUDA_ERROR_ILLEGAL_ADDRESS");
}

TEST_F(ReproduceCuda, TakesTensorMapsAndClustersAndShowsABuildLog) {
  const Problem hopper = load_to_reproduce(TUNEFARM_SOURCE "/tests/problems/hopper.toml");
  const auto trial = [&](int side, int cluster) {
    return trial_of(hopper, {{"SIDE", Value(side)}, {"CLUSTER", Value(cluster)}});
  };
  expect_shown(trial(32, 4), 0, "using NVRTC 13");
  EXPECT_THAT(lines_of("journal"), Contains(HasSubstr("grid=8,4,1 block=64,1,1 shared=0 cluster=4,1,1")));
  expect_shown(trial(32, 32), 12, "32 blocks in a cluster");
  const Problem traps =
      load_to_reproduce(TUNEFARM_SOURCE "/tests/problems/traps-cuda.toml", {{{{"n", 4096}}}});
  expect_shown(trial_of(traps, {{"MODE", Value(10)}, {"BLOCK", Value(64)}}), 11, "traps.cu(5)");
}

}  // namespace
}  // namespace tunefarm::test
