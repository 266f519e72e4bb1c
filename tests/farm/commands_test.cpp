// What the commands print, and how they end on bad input.
#include <pty.h>

#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

using Commands = Sandbox;

TEST_F(Commands, DevicesAndSpace) {
  const Json device = run({"devices", "--json"}).json()["devices"].at(0);
  EXPECT_EQ(device["id"], "opencl:0");
  EXPECT_THAT(device["model"].get<std::string>(), Not(HasSubstr("pthread")));
  edit("scale.toml", "[16, 32, 64]",
       "[16, 32, " + std::to_string(device["limits"]["max_group_size"].get<int>() + 1) + "]");
  EXPECT_EQ(run({"space", "scale.toml", "--json"}).json()["valid"], 3);
  const Json pruned = run({"space", "scale.toml", "--device", "opencl:0", "--json"}).json();
  EXPECT_EQ(pruned["cartesian"], 3);
  EXPECT_EQ(pruned["valid"], 2);
}

TEST_F(Commands, FindDevicesWithoutAPlaceForACache) {
  setenv("XDG_CACHE_HOME", (root_ / "scale.cl").c_str(), 1);
  const Ending listed = run({"devices", "--json"});
  unsetenv("XDG_CACHE_HOME");
  EXPECT_THAT(listed.json()["devices"], Not(IsEmpty()));
}

TEST_F(Commands, WorkWithoutAnOpenClDriver) {
  std::filesystem::create_directory("no drivers");
  setenv("OCL_ICD_VENDORS", (root_ / "no drivers").c_str(), 1);
  const Ending listed = run({"devices", "--json"});
  const Ending tuned = run(tune_scale());
  unsetenv("OCL_ICD_VENDORS");
  EXPECT_EQ(listed.json()["devices"], Json::array());
  EXPECT_EQ(tuned.code, 1);
  EXPECT_THAT(tuned.err, HasSubstr("no OpenCL driver"));
}

TEST_F(Commands, MistakesInAProblemExitWithTwo) {
  const std::vector<std::array<std::string, 4>> cases{
      {"scale.toml", "constraints", "constrains",
       "scale.toml:3: unknown key 'constrains'; did you mean 'constraints'?"},
      {"scale.toml", "(n, BLOCK)", "(n, BLOK)",
       "scale.toml:17: in \"ceil_div(n, BLOK)\": unknown name 'BLOK'; did you mean 'BLOCK'?"},
      {"scale.toml", "n = 4096", "n = { a = 1 }",
       "scale.toml:5: 'n' must be a number or an expression in quotes, not a table"},
      {"scale.toml", "(n, BLOCK)", "(n, 32 - BLOCK)",
       "scale.toml:17: in \"ceil_div(n, 32 - BLOCK)\" with n=4096 BLOCK=32: division by zero"},
      {"scale.toml", "[16, 32, 64]", "\"range(20000)\"",
       "scale.toml:8: 'BLOCK' has 20000 values; the limit is 10000"},
      {"scale.toml", "[]", R"(["BLOCK != 16", "BLOCK < 32"])",
       "scale.toml:3: the constraints leave no configuration; \"BLOCK < 32\" removes the most"},
      {"scale.toml", R"(["n", "x", "out"])", R"(["x", "out"])",
       "scale.toml:15: the kernel 'scale' takes 3 argument(s), but the list has 2"},
      {"scale.toml", R"(["n", "x", "out"])", R"(["x", "n", "out"])",
       "scale.toml:15: argument 1 of the kernel 'scale' is 'int n', but 'x' is a buffer"},
      {"scale.toml", "\"int32\"", "\"float32\"",
       "scale.toml:15: argument 1 of the kernel 'scale' is 'int n', but 'n' is a scalar of float32"},
      {"scale.cl", "const float* x", "const double* x",
       "scale.toml:15: argument 2 of the kernel 'scale' is 'double* x'"},
      {"scale.toml", "kernel = \"scale\"", "kernel = \"scales\"",
       "scale.toml:15: unknown kernel 'scales'; did you mean 'scale'?"},
      {"scale.toml", R"(["x", "out"])", R"(["out"])",
       "scale.toml:23: the reference fails at n=4096: the kernel 'reference' takes 2"},
      {"reference.cl", "2 *", "two *", "reference.cl:2:"},
      {"reference.cl", "out[get", "out[(1L << 40) + get",
       "scale.toml:23: the reference crashes with signal 11"},
      {"reference.cl", "out[get", "out[(1L << 40) + get", "hold each `count` in [arguments]"},
      {"reference.cl", "] =", "] +=", "scale.toml:12: the expected 'out' holds no number"}};
  for (const auto& [file, from, to, message] : cases) {
    write(scale_files());
    edit(file, from, to);
    const Ending tuned = run(tune_scale());
    EXPECT_EQ(tuned.code, 2) << message;
    EXPECT_THAT(tuned.err, HasSubstr(message));
    EXPECT_EQ(tuned.out, "");
  }
  EXPECT_EQ(run({"best", "scale"}).code, 1);
}

TEST_F(Commands, MistakesInFlagsExitWithTwo) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"tuen"}, "did you mean 'tune'?"},
      {{"tune", "gem"}, "did you mean 'gemm'?"},
      {{"tune", "gemm", "--strategy", "randon"}, "did you mean 'random'?"},
      {{"tune", "gemm", "--budget", "-1"}, "--budget"},
      {{"tune", "gemm", "--time", "soon"}, "--time: expected a time"},
      {{"tune", "gemm", "--size", "q=1"}, "--size: unknown size 'q'"},
      {{"tune", "gemm", "--device", "opencl:99"}, "there is no opencl:99"},
      {{"tune", "gemm", "--redis", "localhost"}, "--redis: expected"},
      {{"tune", "gemm", "--data-dir", "scale.cl"}, "is not a folder"}};
  for (const auto& [words, message] : cases) {
    const Ending ended = run(words);
    EXPECT_EQ(ended.code, 2) << message;
    EXPECT_THAT(ended.err, HasSubstr(message));
  }
}

TEST_F(Commands, WhereEveryVariantFailsNoProfileIsStored) {
  write({{"factor.h", "#if BLOCK == 16\n#define FACTOR 3\n#else\n#error block too wide\n#endif\n"}});
  const Ending tuned = run(tune_scale());
  EXPECT_EQ(tuned.code, 1);
  EXPECT_THAT(tuned.err, AllOf(HasSubstr("1 wrong_result, 2 compile_error"), HasSubstr("factor.h:4:"),
                               HasSubstr("block too wide")));
  EXPECT_EQ(tuned.result()["best"], nullptr);
  const Ending asked = run({"best", "scale", "--device", "opencl"});
  EXPECT_EQ(asked.code, 1);
  EXPECT_THAT(asked.err, HasSubstr("no profile"));
}

TEST_F(Commands, AProblemWithoutAReferenceNeedsNoVerify) {
  edit("scale.toml", kScaleToml.substr(kScaleToml.find("[verify]")), "");
  const Ending refused = run(tune_scale());
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("--no-verify"));
  EXPECT_EQ(run(tune_scale() + Words{"--no-verify", "--budget", "1"}).code, 0);
  EXPECT_EQ(run({"best", "scale", "--json"}).json()["verified"], false);
}

TEST_F(Commands, EachSizeHasItsResultAndItsProfile) {
  const Json results =
      run(tune_scale() + Words{"--size", "n=100", "--size", "n=4096", "--budget", "2"}).json()["results"];
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(run({"best", "scale", "--size", "n=100", "--json"}).json()["time_ms"],
            results[0]["best"]["time_ms"]);
  const Json& device = results[1]["device"];
  const Words described{"best",   "scale.toml",   "--json",       "--vendor",          device["vendor"],
                        "--type", device["type"], "--generation", device["generation"]};
  EXPECT_EQ(run(described + Words{"--model", device["model"]}).json()["time_ms"],
            results[1]["best"]["time_ms"]);
  EXPECT_EQ(run(described + Words{"--model", "another"}).json()["match"],
            device["generation"] == "unknown" ? "compatibility" : "generation");
  EXPECT_THAT(run({"best", "scale", "--size", "n=5"}).out, HasSubstr("n=5, a size that was NOT TUNED"));
}

TEST_F(Commands, ATerminalShowsProgressAndThenATable) {
  edit("scale.toml", "constraints = []", "flops = \"n\"");
  write({{"factor.h", "#define FACTOR (BLOCK == 32 ? 3 : 2)\n"}});
  int screen = -1;
  int terminal = -1;
  ASSERT_EQ(openpty(&screen, &terminal, nullptr, nullptr, nullptr), 0);
  const File screen_file(screen);
  Command command({"tune", "scale.toml"}, terminal);
  close(terminal);
  std::string shown;
  for (char letter = 0; read(screen, &letter, 1) == 1;) shown += letter;
  EXPECT_THAT(shown, testing::ContainsRegex("\r[0-3] of 3 trials, (best [0-9.]+ ms, )?[01] failed"));
  EXPECT_THAT(command.finish().out,
              AllOf(testing::ContainsRegex(
                        "GFLOP/s +speed-up +configuration\n +winner.* ms .*x +BLOCK=(16|64)\n +2[ ,]"),
                    testing::ContainsRegex("wrong_result +1 +[0-9a-f.]+ +BLOCK=32: out\\[0\\] is")));
}

}  // namespace
}  // namespace tunefarm::test
