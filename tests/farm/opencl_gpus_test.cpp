// Tuning under the stand-in layer of tests/opencl, which gives NVIDIA's and ROCm's answers.
#include "choice/freshness.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

class OpenClGpus : public Sandbox {
 protected:
  OpenClGpus() {
    const auto layer = std::filesystem::path(TUNEFARM_BINARY).parent_path() / "tests/libopencl_standin.so";
    setenv("OPENCL_LAYERS", layer.c_str(), 1);
  }
  ~OpenClGpus() override {
    for (const char* name : {"OPENCL_LAYERS", "STANDIN_OPENCL", "STANDIN_OPENCL_REGISTERS", "POCL_DEVICES"})
      unsetenv(name);
  }

  static void act_as(const std::string& driver) { setenv("STANDIN_OPENCL", driver.c_str(), 1); }

  [[nodiscard]] size_t count_locks() const {
    return std::ranges::count_if(std::filesystem::directory_iterator(root_), [](const auto& entry) {
      const std::string name = entry.path().filename();
      return name.starts_with("tunefarm-lock-") && !name.ends_with("-gate");
    });
  }
};

TEST_F(OpenClGpus, NvidiaRunsEveryWorkGroupThatHasRegisters) {
  act_as("nvidia");
  setenv("STANDIN_OPENCL_REGISTERS", "100", 1);
  edit("scale.toml", "[16, 32, 64]", "[256, 512, 1024, 2048]");
  const Json result = run(tune_scale()).result();
  EXPECT_EQ(result["device"]["generation"], "hopper");
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok", "over_limits"));
  EXPECT_THAT(result["trials"][2].value("evidence", ""), HasSubstr("CL_OUT_OF_RESOURCES"));
}

TEST_F(OpenClGpus, RocmRunsALargeWorkGroupThatTheKernelRequires) {
  act_as("rocm");
  edit("scale.toml", "[16, 32, 64]", "[256, 512, 1024, 2048]");
  edit("scale.cl", "__kernel",
       "#if BLOCK == 1024\n__attribute__((reqd_work_group_size(BLOCK, 1, 1)))\n#endif\n__kernel");
  const Json result = run(tune_scale()).result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "over_limits", "ok"));
  EXPECT_THAT(result["trials"][1].value("evidence", ""),
              HasSubstr("need the attribute reqd_work_group_size"));
}

class EachOpenClGpu : public OpenClGpus, public testing::WithParamInterface<std::string> {
 protected:
  EachOpenClGpu() { act_as(GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(Drivers, EachOpenClGpu, testing::Values("nvidia", "rocm"),
                         [](const auto& test) { return test.param; });

TEST_P(EachOpenClGpu, FaultsEndlessKernelsAndExcessLocalMemoryHaveTheirStatuses) {
  std::filesystem::copy(TUNEFARM_SOURCE "/tests/problems", ".");
  edit("traps.toml", "\"range(12)\"", "[1, 8, 9, 10, 11]");
  edit("traps.toml", "[64, 256]", "[64]");
  const Json result = run({"tune", "traps.toml", "--device", "opencl", "--strategy", "exhaustive", "--size",
                           "n=4096", "--timeout", "2s", "--json"})
                          .result();
  ASSERT_THAT(column(result, "/status"),
              ElementsAre("ok", "crash", "timeout", "compile_error", "over_limits"));
  const auto evidence = [&](int trial) { return result["trials"][trial].value("evidence", ""); };
  EXPECT_THAT(evidence(1), HasSubstr(GetParam() == "nvidia" ? "a kernel faulted: CL_INVALID_COMMAND_QUEUE"
                                                            : "Memory access fault"));
  EXPECT_THAT(evidence(2), HasSubstr("a launch took over 2 s"));
  EXPECT_THAT(evidence(4), HasSubstr("more local memory than the device has"));
  EXPECT_EQ(result["best"]["config"]["MODE"], 1);
}

TEST_P(EachOpenClGpu, LikeCardsShareTheirResultsAndNotTheirLock) {
  setenv("POCL_DEVICES", "pthread pthread", 1);
  edit("scale.toml", "[16, 32, 64]", "[64]");
  const auto tune_on = [](const std::string& device, const Words& more = {}) {
    return run(Words{"tune", "scale.toml", "--device", device, "--json"} + more).result();
  };
  const Json first = tune_on("opencl:0");
  const size_t locks_of_one = count_locks();
  const Json answer = run({"best", "scale", "--device", "opencl:1", "--json"}).json();
  EXPECT_EQ(answer["match"], "exact");
  EXPECT_EQ(answer["stale"], false);

  const Json second = tune_on("opencl:1", {"--data-dir", "another store"});
  EXPECT_EQ(first["device"], second["device"]);
  EXPECT_EQ(count_locks(), locks_of_one + 1);
}

TEST(OpenClProfiles, OneThatHasTheLargestBufferToTheByteStaysFresh) {
  const auto with_buffer = [](int64_t bytes) {
    Descriptor card = small_gpu();
    card.limits.max_buffer = bytes;
    return card;
  };
  const Descriptor today = with_buffer(int64_t{20224} << 20);
  EXPECT_THAT(driver_changes(with_buffer(21'254'389'760), today), IsEmpty());
  EXPECT_THAT(driver_changes(with_buffer(10'627'194'880), today), ElementsAre(HasSubstr("max_buffer")));
}

}  // namespace
}  // namespace tunefarm::test
