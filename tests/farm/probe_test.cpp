// The probe, on devices whose facts the tests know.
#include "tests/support/simulated.h"
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

class Probe : public WithSimulator {
 protected:
  static Json probe(const std::string& device, const Words& flags = {}) {
    return run(Words{"probe", "--device", device, "--json"} + flags).json();
  }
  static Json probe_made_up(const std::string& settings) {
    write({{"made-up.toml", "model = \"made up\"\n" + settings}});
    return probe("sim:made-up.toml");
  }
};

TEST_F(Probe, ItsFileSimulatesTheDeviceAgain) {
  const Json found = probe("sim:gtx280", {"--output", "found.toml"});
  EXPECT_EQ(found["partitions"], 8);
  EXPECT_EQ(found["partition_bytes"], 256);
  EXPECT_EQ(found["banks"], 16);
  EXPECT_EQ(found["caches"], Json::array());
  EXPECT_NEAR(found["gflops"], 622, 62);
  EXPECT_NEAR(found["float64_gflops"], 78, 8);

  const Words tune{"tune",    TUNEFARM_SOURCE "/tests/problems/transposes.toml", "--budget", "8", "--json",
                   "--device"};
  const Json original = run(tune + Words{"sim:gtx280"}).result()["best"];
  const Json again = run(tune + Words{"sim:found.toml"}).result()["best"];
  EXPECT_EQ(again["config"], original["config"]);
  EXPECT_NEAR(again["time_ms"].get<double>() / original["time_ms"].get<double>(), 1, 0.2);
  EXPECT_NEAR(original["roofline"]["share"], original["gbps"].get<double>() / found["gbps"].get<double>(),
              1e-3);
  EXPECT_FALSE(again.contains("roofline"));
}

TEST_F(Probe, CountsPartitionsFromTimesAlone) {
  EXPECT_EQ(probe("sim:8800gtx")["partitions"], 6);
  EXPECT_EQ(probe_made_up("base = \"gtx280\"\npartitions = 5")["partitions"], 5);
  const Json wide = probe_made_up("base = \"gtx280\"\npartitions = 7\npartition_bytes = 512");
  EXPECT_EQ(wide["partitions"], 7);
  EXPECT_EQ(wide["partition_bytes"], 512);
  EXPECT_EQ(probe_made_up("base = \"k20c\"\npartitions = 12\nhash = \"none\"")["partitions"], 12);
}

TEST_F(Probe, RefusesADeviceThatRunsNoKernels) {
  for (const char* device : {"command", "command:opencl", "sim:tpu-v4"}) {
    const Ending ending = run({"probe", "--device", device});
    EXPECT_EQ(ending.code, 2) << device;
    EXPECT_THAT(ending.err, HasSubstr("kernels")) << device;
  }
}

TEST_F(Probe, SeesNoPeriodBehindAHash) {
  const Json weak = probe("sim:gtx680");
  EXPECT_EQ(weak["partitions"], nullptr);
  ASSERT_THAT(weak["slow_strides"], Not(IsEmpty()));
  for (const Json& stride : weak["slow_strides"]) EXPECT_EQ(stride["bytes"].get<int>() % 2048, 0);

  const Json strong = probe("sim:rtx3070");
  EXPECT_EQ(strong["partitions"], nullptr);
  EXPECT_EQ(strong["slow_strides"], Json::array());
  EXPECT_EQ(strong["banks"], 32);
  ASSERT_EQ(strong["caches"].size(), 2);
  EXPECT_EQ(strong["caches"][0]["bytes"], 64 << 10);
  EXPECT_EQ(strong["caches"][1]["bytes"], 4 << 20);
}

TEST_F(Probe, GivesTheRealDeviceARoofline) {
  EXPECT_EQ(probe("opencl", {"--output", "mine.toml"})["tensor_cores"], nullptr);
  edit("scale.toml", "constraints = []", "bytes = \"8 * n\"");
  EXPECT_THAT(run({"tune", "scale.toml"}).out, HasSubstr("% of the roofline, which the probed"));
  EXPECT_EQ(run(tune_on("mine.toml")).code, 0);
}

using CudaProbe = WithStandIn;

TEST_F(CudaProbe, EveryKernelCompilesAndFits) {
  write({{"probe.cu", read_file(TUNEFARM_SOURCE "/worker/probe/kernels.txt", 1 << 20)}});
  for (const std::string macros :
       {"NOTHING = 1", "STREAM = 1", "ARITHMETIC = 1\nFLOAT64 = [0, 1]", "CHASE = 1", "BANKS = 1",
        "STRIDES = 1", "SPIN = 1", "TENSOR = 1\nCHAINS = 4\nFP16_SUMS = [0, 1]"}) {
    write({{"probe.toml", R"(source = "probe.cu"
launch = [{ kernel = "probe", arguments = ["a", "a", "data", "out"], groups = [1], local = [256] }]
arguments.a = { type = "int32", value = 0 }
arguments.data = { type = "int32", count = 1024, access = "read" }
arguments.out = { type = "float32", count = 1024, access = "scratch" }
[parameters]
CUDA = 1
WIDTH = )" + std::string(macros == "STREAM = 1" ? "[1, 4]\n" : "1\n") +
                              macros}});
    const Ending checked = run({"check", "probe.toml", "--arch", "sm_80", "--all"});
    EXPECT_EQ(checked.code, 0) << checked.out << checked.err;
  }
}

}  // namespace
}  // namespace tunefarm::test
