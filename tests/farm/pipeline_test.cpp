// What saves a campaign time, and what makes its winner one to trust, through the real binary.
#include <fstream>

#include "backends/opencl/tuning/pocl_cache.h"
#include "tests/support/sandbox.h"
#include "worker/supervisor/compiler_pool.h"

namespace tunefarm::test {
namespace {

class Pipeline : public Sandbox {
 protected:
  static std::set<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                                  const std::string& ending) {
    std::set<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file() && entry.path().string().ends_with(ending)) found.insert(entry.path());
    }
    return found;
  }
};

TEST_F(Pipeline, TheProfileAddsUpAndCompiledCodeIsKept) {
  const Json profile = run(tune_scale() + Words{"--profile"}).json()["profile"];
  double sum = 0;
  for (const Json& seconds : profile["parts_s"]) sum += seconds.get<double>();
  EXPECT_NEAR(sum, profile["wall_s"].get<double>(), 1e-6);
  EXPECT_GT(profile["parts_s"]["compiling"], 0);
  EXPECT_EQ(profile["workers"], std::min<size_t>(CompilerPool::usual_size(), 64));

  const auto written_at = [&] {
    std::map<std::filesystem::path, std::filesystem::file_time_type> times;
    for (const auto& file : files_in("tunefarm/binaries", "/scale.so"))
      times[file] = std::filesystem::last_write_time(file);
    return times;
  };
  const auto first = written_at();
  EXPECT_THAT(first, testing::SizeIs(3));
  EXPECT_THAT(column(run(tune_scale() + Words{"--fresh"}).result(), "/reused"), testing::Each(false));
  EXPECT_TRUE(written_at() == first);
  EXPECT_EQ(run(tune_scale() + Words{"--profile"}).json()["profile"]["samples"], 0);
}

// Only a search of over 24 trials builds its variants together.
TEST_F(Pipeline, VariantsInOneProgramKeepTheirOwnMacrosNamesAndFailures) {
  edit("scale.toml", "BLOCK = [16, 32, 64]", "BLOCK = [16]\nMODE = \"range(25)\"");
  edit("scale.cl", "#include \"factor.h\"", R"(#if MODE == 5
#error five
#elif MODE == 2
#define ONLY_HERE
#endif
typedef struct pair { float a; } pair_t;
__constant float table[1] = {MODE == 1 ? 3 : 2};
float factor() { pair_t p = {table[0]}; return p.a + 0 * MODE; }
#ifdef ONLY_HERE
#define FACTOR 7
#else
#define FACTOR factor()
#endif
)");
  const Json result = run(tune_scale() + Words{"--workers", "1"}).result();
  std::vector<Json> statuses{"ok", "wrong_result", "wrong_result", "ok", "ok", "compile_error"};
  statuses.resize(25, "ok");
  EXPECT_EQ(column(result, "/status"), statuses);
  EXPECT_THAT(result["trials"][5].value("evidence", ""), HasSubstr("scale.cl:2"));
  EXPECT_THAT(files_in("tunefarm/binaries", "scale_variant_3.so"), Not(IsEmpty()));
}

TEST_F(Pipeline, ADamagedBinaryIsHeldAgainstNoVariant) {
  ASSERT_EQ(run(tune_scale()).code, 0);
  for (const auto& file : files_in("tunefarm/binaries", ".so")) std::filesystem::resize_file(file, 10);
  EXPECT_THAT(column(run(tune_scale() + Words{"--fresh"}).result(), "/status"),
              ElementsAre("ok", "ok", "ok"));
}

TEST_F(Pipeline, TheCacheKeepsTheProgramsThatWereUsedLast) {
  for (int program = 0; program < 1030; ++program) {
    const std::filesystem::path folder = fmt::format("cache/{}/{}", program % 7, program);
    std::filesystem::create_directories(folder);
    std::ofstream(folder / "last_accessed") << "";
    for (const auto& path : {folder / "last_accessed", folder})
      std::filesystem::last_write_time(
          path, std::filesystem::file_time_type::clock::now() - std::chrono::minutes(program));
  }
  trim_pocl_cache("cache");
  EXPECT_THAT(files_in("cache", "last_accessed"), testing::SizeIs(1024));
  EXPECT_TRUE(std::filesystem::exists("cache/0/0") && !std::filesystem::exists("cache/0/1029"));
}

TEST_F(Pipeline, AnotherDriversBinariesAreBuiltAheadAndUsed) {
  std::filesystem::create_directory("vendors");
  write({{"vendors/oclgrind.icd", "/usr/lib/oclgrind/liboclgrind-rt-icd.so\n"}});
  setenv("OCL_ICD_VENDORS", (root_ / "vendors").c_str(), 1);
  edit("scale.toml", "n = 4096", "n = 64");
  const auto binaries_after_tuning = [&] {
    EXPECT_THAT(column(run(tune_scale() + Words{"--fresh"}).result(), "/status"),
                ElementsAre("ok", "ok", "ok"));
    return files_in("tunefarm/binaries/opencl", "").size();
  };
  EXPECT_EQ(binaries_after_tuning(), 2)
      << "the variants differ only in their launches, and the reference has its own";

  std::filesystem::remove_all("tunefarm/binaries/opencl");
  edit("scale.cl", "  if (i < n)", "  if (BLOCK > 0 && i < n)");
  for (int time = 0; time < 2; ++time) EXPECT_EQ(binaries_after_tuning(), 4) << "with the reference";
  unsetenv("OCL_ICD_VENDORS");
}

TEST_F(Pipeline, AParameterWithoutEffectCostsNoMeasuring) {
  edit("scale.toml", "BLOCK = [16, 32, 64]", "BLOCK = [16, 32]\nUNUSED = [0, 1]");
  const Json result = run(tune_scale()).result();
  EXPECT_THAT(column(result, "/same_as"), ElementsAre(nullptr, 0, nullptr, 2));
  EXPECT_THAT(result["finalists"], testing::SizeIs(2));
}

TEST_F(Pipeline, AKernelThatSuitsOnlyTheUsualInputsNeverWins) {
  edit("scale.toml", "BLOCK = [16, 32, 64]", "BLOCK = [16]\nFIRST = [-7.0]");
  edit("scale.toml", "sizes = [{ n = 77 }]", "sizes = []");
  edit("scale.cl", "FACTOR * x[i]", "FACTOR * (i == 0 ? (float)FIRST : x[i])");
  const std::string evidence = run(tune_scale()).result()["trials"][0]["evidence"];
  const size_t number = evidence.find("should be ") + 10;
  edit("scale.toml", "-7.0", fmt::format("{:.9f}", std::stod(evidence.substr(number)) / 2));
  const Json result = run(tune_scale()).result();
  EXPECT_EQ(result["best"], nullptr);
  EXPECT_THAT(result["trials"][0]["evidence"].get<std::string>(),
              HasSubstr("with other random inputs: out[0]"));
}

// It counts its launches in a variable of the program, which no buffer's reset reaches.
TEST_F(Pipeline, AKernelThatIsWrongInOneLaunchOfThreeNeverWins) {
  edit("scale.toml", "constraints = []", "options = [\"-cl-std=CL2.0\"]");
  edit("scale.toml", "BLOCK = [16, 32, 64]", "BLOCK = [16]\nSALT = [0, 1, 2, 3, 4]");
  edit("scale.cl", "if (i < n) out[i] = FACTOR * x[i];",
       "if (i >= n) return;\n"
       "  out[i] = FACTOR * x[i];\n"
       "  if (i == 0 && SALT > 0 && ((++launches + 977 * SALT) * 2654435761u >> 16) % 3 == 0) out[0] = 7;\n"
       "  for (volatile int idle = 0; SALT == 0 && idle < 200; ++idle) {}");
  edit("scale.cl", "__kernel", "__global uint launches;\n__kernel");
  const Json result = run(tune_scale()).result();
  EXPECT_EQ(result["best"]["config"]["SALT"], 0);
  EXPECT_THAT(result["failures"], testing::Contains(testing::Ge(1)));
}

TEST_F(Pipeline, SmallBuffersBeginAtDifferentPlacesInTheirPages) {
  edit("scale.cl", "FACTOR * x[i]", "FACTOR * x[i] + (((ulong)out - (ulong)x) % 4096 != 128)");
  EXPECT_EQ(run(tune_scale() + Words{"--budget", "1"}).result()["trials"][0]["status"], "ok");
}

TEST_F(Pipeline, ColdTimesAreKeptApart) {
  const Json cold = run(tune_scale() + Words{"--cache", "cold", "--budget", "1"}).json();
  EXPECT_EQ(cold["problem"], "scale@cold");
  EXPECT_EQ(cold["results"][0]["trials"][0]["status"], "ok");
  EXPECT_EQ(run({"best", "scale", "--cache", "cold", "--json"}).json()["campaign"], cold["campaign"]);
}

TEST_F(Pipeline, ANoisyReplayIsReproducibleAndNamesTheTrueWinner) {
  write({{"a100.json", made_up_cache("NVIDIA A100")}});
  const Words tuning{"tune", "--device", "replay:a100.json", "--strategy", "random", "--fresh", "--json"};
  const Words noise{"--replay-noise", "jitter=0.05,spells=0.5,seed=2"};
  const Json truth = run(tuning).result();
  const Json noisy = run(tuning + noise).result();
  EXPECT_EQ(noisy["best"]["config"], truth["best"]["config"]);
  EXPECT_NE(noisy["best"]["time_ms"], truth["best"]["time_ms"]);
  EXPECT_TRUE(noisy["settled"]);
  EXPECT_EQ(column(run(tuning + noise).result(), "/time_ms"), column(noisy, "/time_ms"));

  const Ending drifting = run(tuning + Words{"--replay-noise", "drift=2"});
  EXPECT_EQ(drifting.result()["best"]["config"], truth["best"]["config"]);
  EXPECT_FALSE(drifting.result()["settled"]);
  EXPECT_THAT(drifting.err, HasSubstr("never settled"));
  EXPECT_EQ(run(tuning + Words{"--replay-noise", "loud"}).code, 2);
}

}  // namespace
}  // namespace tunefarm::test
