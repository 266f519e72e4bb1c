#include "common/wire/convert.h"
#include "tests/support/simulated.h"
#include "tests/support/standin.h"
#include "worker/supervisor/discovery.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::test {
namespace {

// Gives tasks to one device, as a worker does.
class SanitizingWorker {
 public:
  explicit SanitizingWorker(const std::string& device) {
    setenv("TUNEFARM_EXECUTABLE", TUNEFARM_BINARY, 1);
    executor_.emplace(choose_devices({device}).at(0).spec, std::filesystem::current_path() / "data");
  }
  SanitizingWorker(const SanitizingWorker&) = delete;
  SanitizingWorker& operator=(const SanitizingWorker&) = delete;
  ~SanitizingWorker() { unsetenv("TUNEFARM_EXECUTABLE"); }

  Outcome perform(const std::filesystem::path& file, const Config& config) {
    const Problem problem = load_problem(ProblemFiles::on_disk(file));
    wire::Task task;
    task.set_kind(kind);
    task.set_problem_hash(problem.hash);
    *task.add_sizes() = to_wire(problem.main_size);
    *task.add_configs() = *task.mutable_baseline() = to_wire(config);
    if (size_condition) task.set_size_condition(*size_condition);
    task.set_compile_limit_s(limits.compile_s);
    task.set_launch_limit_s(limits.launch_s);
    return executor_->perform(std::move(task), std::make_shared<const wire::Problem>(to_wire(problem)));
  }
  Outcome perform_mode(int64_t mode, const std::string& file = "scale.toml") {
    return perform(file, {{"BLOCK", Value(int64_t{64})}, {"MODE", Value(mode)}});
  }

  wire::Task::Kind kind = wire::Task::SANITIZE;
  std::optional<std::string> size_condition;
  TimeLimits limits;

 private:
  std::optional<Executor> executor_;
};

// Returns an outcome in words: "clean: HOW", "not run: WHY", "HAZARD: EVIDENCE", or the status and its
// evidence.
std::string verdict_on(const Outcome& outcome) {
  if (outcome.hazard && outcome.status == Status::kWrongResult)
    return hazard_names().at(static_cast<size_t>(*outcome.hazard)) + ": " + outcome.evidence;
  if (!outcome.ok() || !outcome.sanitizing)
    return fmt::format("{}: {}", to_string(outcome.status), outcome.evidence);
  return (outcome.sanitizing->has_run ? "clean: " : "not run: ") + outcome.sanitizing->remark;
}

testing::Matcher<std::string> is_verdict(const std::string& kind, const std::string& words = "") {
  return AllOf(testing::StartsWith(kind + ": "), HasSubstr(words));
}

class OclgrindSanitizer : public WithSimulator {
 protected:
  // Expects a verdict of each mode, from 0 on.
  static void expect_of_modes(const std::vector<std::pair<std::string, std::string>>& verdicts,
                              const std::string& body) {
    write_modes(static_cast<int>(verdicts.size()), body);
    SanitizingWorker worker("opencl");
    for (int64_t mode = 0; const auto& [kind, words] : verdicts) {
      EXPECT_THAT(verdict_on(worker.perform_mode(mode)), is_verdict(kind, words)) << "MODE " << mode;
      ++mode;
    }
  }
  static void make_large() {
    edit("scale.toml", "n = 4096", "n = 1048576");
    edit("scale.toml", "sizes = [{ n = 77 }]", "");
  }

  static constexpr const char* kOneOfEachKind = R"(
  __local float s[64], never[64];
  s[own] = x[min(i, n - 1)];
  if (MODE != 0 && MODE != 3) barrier(CLK_LOCAL_MEM_FENCE);
  if (n < 0) never[own] = 1;
  if (i < n) out[i] = 2 * x[i] + 0 * s[0] + (MODE == 1 ? 0 * never[own] : 0) + (MODE >= 2 ? 0 * x[i + 1] : 0);
)";
};

TEST_F(OclgrindSanitizer, FindsRacesWithBothLines) {
  make_large();
  expect_of_modes({{"clean", "Oclgrind at n="},
                   {"race", "at line 8 of scale.cl, in a race with another item at line 4 of scale.cl"},
                   {"race", "at line 9 of scale.cl, in a race with another item at line 9 of scale.cl"},
                   {"race", "at line 10 of scale.cl"},
                   {"race", "divergence detected (barrier)"},
                   {"race", "at line 11 of scale.cl"},
                   {"clean", ""},
                   {"clean", ""},
                   {"race", "at line 14 of scale.cl"}},
                  R"(
  __local float s[64];
  s[own] = x[i];
  if (MODE != 1 && (MODE != 4 || own < 32)) barrier(CLK_LOCAL_MEM_FENCE);
  float value = 0;
  if (MODE < 2)
    value = s[own] - s[0];
  if (MODE == 2) *(volatile __global float*)(out + get_group_id(0)) += x[i];
  if (MODE == 3 && own == 0) out[get_group_id(0) / 2] = x[i];
  if (MODE == 5) for (int round = 0; round < n / 1024; ++round) { s[own] = round; barrier(CLK_LOCAL_MEM_FENCE); value += s[63 - own]; }
  if (MODE == 6) out[0] = 7;
  if (MODE == 7) atomic_inc((__global int*)out);
  if (MODE == 8 && n == 1048576) out[0] = i;
  if (MODE < 2 || MODE == 5) out[i] = value;
)");
}

// The loop makes the groups too long for an excerpt to hold them all.
TEST_F(OclgrindSanitizer, FindsARaceBetweenGroupsThatLieFarApart) {
  make_large();
  expect_of_modes({{"clean", "Oclgrind at n="}, {"race", "in a race with another item"}}, R"(
  volatile float value = x[i];
  for (int round = 0; round < 200; ++round) value += round;
  const int group = get_group_id(0);
  if (MODE == 0) out[i] = value;
  if (MODE == 1 && own == 0 && (group == 13 || group == 22)) out[0] = group;
)");
}

TEST_F(OclgrindSanitizer, FindsUnsetLocalMemoryOnlyWhereItMatters) {
  expect_of_modes({{"uninitialized", "unset local memory that is read at line 10 of scale.cl"},
                   {"uninitialized", "read at line 11 of"},
                   {"uninitialized", "read at line 12 of"},
                   {"uninitialized", "read at line 13 of"},
                   {"uninitialized", "read at line 14 of"},
                   {"clean", ""},
                   {"clean", ""},
                   {"clean", ""},
                   {"clean", ""}},
                  R"(
  __local float s[128];
  __local int count;
  float own_copy[8];
  if (i < n) s[own] = x[i];
  if (n < 0) count = s[64 + own] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  float value = s[own];
  if (MODE == 0) value = fmax(value, s[64 + own]);
  if (MODE == 1) value += atomic_inc(&count) == 0;
  if (MODE == 2 && count != 5 && i < n) atomic_xchg(out + i, 0.0f);
  if (MODE == 3) { for (int j = 0; j < 8; ++j) own_copy[j] = s[57 + j]; if (i < n && n > 99) value += own_copy[i % 8]; }
  if (MODE == 4) for (int j = 0; j < own + 2; ++j) value += s[j];
  if (MODE == 5) { const float next = s[own + 1]; value += own < 63 && i + 1 < n ? next : 0; }
  if (MODE == 6) { const float2 pair = 2 * vload2(0, s + own); value = pair.x; }
  if (MODE == 7) value = select(vload2(0, s + own), (float2)0, (int2)(0, -1)).y + (own < 0 ? count : 0);
  if (MODE == 8) value += as_float(as_int(s[64 + own]) & (n < 0 ? -1 : 0));
  if (i < n) out[i] = value;
)");
}

TEST_F(OclgrindSanitizer, FindsStrayAccessesAtTheSizesThatAVariantAnswersFor) {
  edit("scale.toml", "n = 4096", "n = 1048576");
  expect_of_modes({{"out_of_bounds", "at n=1048576: x[1048576] is read out of bounds at line 4 of"},
                   {"out_of_bounds", "at n=77: x["},
                   {"out_of_bounds", "x[-1] is read"},
                   {"out_of_bounds", "local memory is written out of bounds at line 7"},
                   {"clean", "at n=1048576"}},
                  R"(
  __local volatile float s[64];
  float value = MODE == 0 && i < n ? x[i + 1] : 0;
  if (MODE == 1) value = x[i];
  if (MODE == 2 && i < n) value = x[i - 1];
  if (MODE == 3) s[own + 1] = 0;
  if (MODE == 4 && n > 77) { out[i % 128 == 0 && n < 1048576 ? 0 : i] = x[i]; value = x[1048575 - i]; }
  if (i < n) out[i] = value;
)");
  SanitizingWorker worker("opencl");
  worker.size_condition = "n >= 16384";
  EXPECT_THAT(verdict_on(worker.perform_mode(4)), is_verdict("out_of_bounds", "at n=16384: "));
}

TEST_F(OclgrindSanitizer, AnAllowedKindHidesNoOther) {
  write_modes(4, kOneOfEachKind);
  const std::string plain = read_file("scale.toml", 1 << 20);
  const std::vector<std::pair<std::string, Words>> verdicts{
      {"race", {"clean", "uninitialized", "out_of_bounds", "out_of_bounds"}},
      {"uninitialized", {"race", "clean", "out_of_bounds"}},
      {"out_of_bounds", {"race", "uninitialized", "clean", "race"}}};
  SanitizingWorker real("opencl");
  SanitizingWorker simulated("sim:k20c");
  simulated.kind = wire::Task::MEASURE;
  for (const auto& [allowed, kinds] : verdicts) {
    write({{"scale.toml", replaced(plain, "[verify]", "[verify]\nallow = [\"" + allowed + "\"]")}});
    for (int64_t mode = 0; const std::string& kind : kinds) {
      EXPECT_THAT(verdict_on(real.perform_mode(mode)), is_verdict(kind)) << allowed;
      EXPECT_THAT(verdict_on(simulated.perform_mode(mode++)), is_verdict(kind == "clean" ? "ok" : kind))
          << allowed;
    }
  }
}

TEST_F(OclgrindSanitizer, ItsOwnFailuresAreNobodysFault) {
  expect_of_modes({{"not run", "Oclgrind cannot build it: scale.cl:4"},
                   {"not run", "instructions to interpret"},
                   {"not run", "Oclgrind"},
                   {"clean", ""}},
                  R"(
#if MODE == 0
#error only for PoCL
#endif
  if (MODE == 1) for (volatile int spin = 1; spin;) {}
  float unknown(float);
  if (i < n) out[i] = MODE == 2 ? unknown(x[i]) : 2 * x[i];
)");
  SanitizingWorker worker("opencl");
  worker.limits = {.compile_s = 0.001, .launch_s = 0.001};
  EXPECT_THAT(verdict_on(worker.perform_mode(1)), is_verdict("not run", "the sanitizer failed"));
  worker.limits = {};
  worker.kind = wire::Task::MEASURE;
  edit("scale.cl", "float unknown(float);", "#define unknown(value) (value)");
  EXPECT_TRUE(worker.perform_mode(3).timing);
}

TEST_F(OclgrindSanitizer, LooksAtTheOuterGroupsOfAProblemWithFiles) {
  make_large();
  write({{"x.npy", npy("<f4", "(1048576,)", std::vector<float>(1048576, 1))}});
  edit("scale.toml", R"(access = "read" })", R"(access = "read", file = "x.npy" })");
  expect_of_modes({{"clean", "at n=1048576"}, {"out_of_bounds", "x[1048576]"}}, "out[i] = x[i + MODE];");
}

TEST_F(OclgrindSanitizer, SkippedGroupsGiveALaterLaunchNoFalseIndices) {
  write({{"two.cl", R"(
__kernel void order(__global int* at) {
  volatile int slow = 0;
  while (slow < 100) ++slow;
  at[get_global_id(0)] = get_global_id(0);
}
__kernel void scatter(__global const int* at, __global float* out) { out[at[get_global_id(0)]] = get_global_id(0); }
)"},
         {"two.toml", R"(source = "two.cl"
[arguments]
at = { type = "int32", count = 1048576, access = "scratch", fill = 0 }
out = { type = "float32", count = 1048576, access = "write" }
[[launch]]
kernel = "order"
arguments = ["at"]
local = [64]
global = [1048576]
[[launch]]
kernel = "scatter"
arguments = ["at", "out"]
local = [64]
global = [1048576]
[verify.reference]
kernel = "scatter"
arguments = ["at", "out"]
global = [1]
)"}});
  EXPECT_EQ(verdict_on(SanitizingWorker("opencl").perform("two.toml", {})),
            "clean: Oclgrind, without its last launches");
}

TEST_F(OclgrindSanitizer, PassesTheExamples) {
  const auto config_of = [](const Sizes& numbers) {
    Config config{{"FILTER_SPACE", Value(std::string("__constant"))}};
    for (const auto& [name, number] : numbers) config.emplace_back(name, Value(number));
    return config;
  };
  const std::vector<std::pair<std::string, Sizes>> variants{
      {"stencil", {{"BLOCK_X", 16}, {"BLOCK_Y", 16}, {"ROWS", 1}, {"STAGED", 0}}},
      {"stencil", {{"BLOCK_X", 256}, {"BLOCK_Y", 2}, {"ROWS", 4}, {"STAGED", 1}}},
      {"reduction", {{"BLOCK", 128}, {"GROUPS", 64}, {"LANES", 1}, {"CONTIGUOUS", 0}}},
      {"reduction", {{"BLOCK", 1}, {"GROUPS", 16}, {"LANES", 32}, {"CONTIGUOUS", 1}}},
      {"convolution", {{"BLOCK_X", 16}, {"BLOCK_Y", 16}, {"TILE_X", 1}, {"TILE_Y", 1}, {"STAGED", 1}}},
      {"convolution", {{"BLOCK_X", 8}, {"BLOCK_Y", 2}, {"TILE_X", 16}, {"TILE_Y", 2}, {"STAGED", 0}}}};
  SanitizingWorker worker("opencl");
  for (const auto& [name, numbers] : variants) {
    const std::string file = fmt::format(TUNEFARM_SOURCE "/examples/{0}/{0}.toml", name);
    EXPECT_THAT(verdict_on(worker.perform(file, config_of(numbers))), is_verdict("clean"))
        << to_string(numbers);
  }
}

// The real compute-sanitizer needs a GPU. This stands in for it: it notes its flags, runs the program, and
// writes the log that the test has prepared for its tool.
class ComputeSanitizer : public WithStandIn {
 protected:
  void SetUp() override {
    WithStandIn::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    std::filesystem::create_directory("bin");
    write({{"bin/compute-sanitizer", R"(#!/bin/sh
here=$(dirname "$0")/..
echo "$@" >>"$STANDIN_DIR/sanitizer-calls"
while [ "${1#--}" != "$1" ]; do
  case $1 in --tool) tool=$2 ;; --log-file) log=$2 ;; esac
  shift 2
done
if [ -e "$here/hang" ]; then exec sleep 600; fi
"$@" 3<&- || echo "========= Error: process didn't terminate successfully" >"$log"
cat "$here/$tool.log" >>"$log"
)"},
           {"memcheck.log", "========= COMPUTE-SANITIZER\n========= ERROR SUMMARY: 0 errors\n"},
           {"racecheck.log",
            "========= COMPUTE-SANITIZER\n========= RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 "
            "warnings)\n"}});
    std::filesystem::permissions("bin/compute-sanitizer", std::filesystem::perms::owner_all);
    unsetenv("TUNEFARM_COMPUTE_SANITIZER");
    setenv("PATH", (root_.string() + "/bin:" + path_).c_str(), 1);
    edit("twice.toml", "n = 1000", "n = 100000");
  }

  ~ComputeSanitizer() override { setenv("PATH", path_.c_str(), 1); }

  static std::string verdict(const TimeLimits& limits = {}) {
    SanitizingWorker worker("cuda");
    worker.limits = limits;
    return verdict_on(worker.perform_mode(0, "twice.toml"));
  }

  static constexpr const char* kRaceLog =
      R"(========= COMPUTE-SANITIZER
========= Warning: Race reported between Write access at sums(int, const float *, float *)+0x16d0 in sums.cu:22
=========     and Read access at sums(int, const float *, float *)+0x1700 in sums.cu:23 [448 hazards]
=========
========= RACECHECK SUMMARY: 5 hazards displayed (0 errors, 5 warnings)
)";
  static constexpr const char* kStrayLog = R"(========= COMPUTE-SANITIZER
========= Invalid __global__ read of size 4 bytes
=========     at sums(int, const float *, float *)+0x1910 in sums.cu:29
=========     by thread (1,0,0) in block (6,0,0)
=========
========= ERROR SUMMARY: 2 errors
)";
  const std::string path_ = std::getenv("PATH");
};

TEST_F(ComputeSanitizer, WatchesOnlyTheUsersKernelsWithBothTools) {
  EXPECT_EQ(verdict(), "clean: compute-sanitizer's memcheck at n=100000 and racecheck at n=32768");
  EXPECT_THAT(lines_of("sanitizer-calls"),
              ElementsAre(AllOf(HasSubstr("--tool memcheck"), HasSubstr("--padding")),
                          HasSubstr("--tool racecheck")));
  EXPECT_THAT(lines_of("journal", "launch "),
              ElementsAre(HasSubstr("launch twice "), HasSubstr("launch twice ")));
  EXPECT_THAT(lines_of("options", "-lineinfo"), Not(IsEmpty()));
}

TEST_F(ComputeSanitizer, AFindingHasItsLinesUnlessItsKindIsAllowed) {
  write({{"racecheck.log", kRaceLog}, {"memcheck.log", kStrayLog}});
  EXPECT_THAT(verdict(), AllOf(is_verdict("out_of_bounds", "at n=100000: Invalid __global__ read"),
                               HasSubstr("sums.cu:29")));
  edit("twice.toml", "[verify.reference]", "[verify]\nallow = [\"out_of_bounds\"]\n[verify.reference]");
  EXPECT_THAT(verdict(), AllOf(is_verdict("race", "sums.cu:22"), HasSubstr("sums.cu:23")));
}

TEST_F(ComputeSanitizer, BuffersHaveNoGuardZones) {
  // The stand-in driver faults from the next multiple of 256 bytes on, which a guard zone would cover.
  edit("twice.cu", "// DOES", "if (i == 0 && x[n + 64] == 12345) value = 0;");
  EXPECT_THAT(verdict(), is_verdict("not run", "CUDA_ERROR_ILLEGAL_ADDRESS"));
}

TEST_F(ComputeSanitizer, SaysWhyItHasNotRun) {
  write({{"racecheck.log",
          "========= Error: Device not supported.\n========= RACECHECK SUMMARY: 0 hazards\n"}});
  EXPECT_THAT(verdict(),
              is_verdict("not run", "memcheck at n=100000; racecheck failed: Error: Device not supported"));
  write({{"hang", ""}});
  EXPECT_THAT(verdict({.compile_s = 0.3, .launch_s = 0.2}), is_verdict("not run", "it took over 0.5 s"));
  set("TUNEFARM_COMPUTE_SANITIZER", "/nowhere");
  EXPECT_THAT(verdict(), is_verdict("not run", "compute-sanitizer is not installed"));
}

}  // namespace
}  // namespace tunefarm::test
