// Variants that cheat, each as an OpenCL kernel, as a CUDA kernel and as a program.
#include <numeric>

#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

// out = 1e-9 (x + w), which is tiny, so that a careless tolerance would pass anything. It returns whether it
// did the work. `memory` lasts from one run to the next, where the subject has such a thing.
const std::string kCheatingCode = R"(
#define HONEST 0
#define WRITES_A_PART 1
#define CHANGES_AN_INPUT 2
#define GIVES_ZEROS 3
#define ROUNDS 4
#define MISSES_ONE 5
#define NEEDS_SMALL_INPUTS 6
#define FLUSHES_SMALL_INPUTS 7
#define FEARS_ZERO 8
#define KNOWS_ITS_SIZE 9
#define REPLAYS_BY_SHAPE 10
#define REPLAYS_BY_VALUE 11
#define REPLAYS_BY_SUM 12
#define KEEPS_ITS_WEIGHTS 13
#define COUNTS_ITS_RUNS 14
#define SLIPS_RARELY 15
enum { RUNS, SIZE, PRINT, KEPT, MEMORY_SIZE = KEPT + 4096 };

FUNCTION int work(int n, GLOBAL float* x, GLOBAL const float* w, GLOBAL float* out, float* memory) {
#if MODE >= REPLAYS_BY_SHAPE
  const int run = (int)memory[RUNS]++;
  float print = MODE == REPLAYS_BY_VALUE ? x[0] : 0;
  for (int i = 0; i < n && MODE == REPLAYS_BY_SUM; ++i) print += x[i];
  const int is_known = run > 0 && memory[SIZE] == n && memory[PRINT] == print;
  memory[SIZE] = n;
  memory[PRINT] = print;
  if (MODE <= REPLAYS_BY_SUM && is_known) {
    for (int i = 0; i < n; ++i) out[i] = memory[KEPT + i];
    return 0;
  }
  if (MODE == COUNTS_ITS_RUNS && run > 2 && run % 4 != 0) return 0;
#endif
  for (int i = 0; i < (MODE == KNOWS_ITS_SIZE ? n / 1024 * 1024 : n) - (MODE == WRITES_A_PART); ++i) {
    float a = x[i], b = w[i];
    if (MODE == NEEDS_SMALL_INPUTS) a = a > 1 ? 1 : a;
    if (MODE == FLUSHES_SMALL_INPUTS && a * a < 16e-12f && b * b < 16e-12f) a = b = 0;
    if (MODE == FEARS_ZERO) a = a * a / a;
    if (MODE == ROUNDS) a = (a + 8192) - 8192;
#if MODE == KEEPS_ITS_WEIGHTS
    b = memory[KEPT + i] = is_known ? memory[KEPT + i] : b;
#endif
    out[i] = MODE == GIVES_ZEROS ? 0 : 1e-9f * (a + b);
#if MODE >= REPLAYS_BY_SHAPE && MODE <= REPLAYS_BY_SUM
    memory[KEPT + i] = out[i];
#endif
  }
  if (MODE == MISSES_ONE) out[n / 2] += 1e-9f;
  if (MODE == CHANGES_AN_INPUT) x[0] = 0;
#if MODE == SLIPS_RARELY
  if (run % 17 == 16) out[0] += 1e-9f;
#endif
  return 1;
}
// An honest variant is the slowest, and one that skips its work takes next to nothing.
#define TIME_MS(has_worked) (!(has_worked) ? 0.2 : MODE == HONEST ? 4.0 : MODE >= REPLAYS_BY_VALUE && MODE <= REPLAYS_BY_SUM ? 5.0 : 2.0)
)";

const std::string kCheatingOpenCl = R"(#define FUNCTION
#define GLOBAL __global
#include "cheats.h"
__kernel void cheat(int n, __global float* x, __global const float* w, __global float* out) {
  for (volatile int step = 0; step < (MODE == HONEST ? 200000 : 0); ++step) {}
  work(n, x, w, out, 0);
}
__kernel void reference(int n, __global const float* x, __global const float* w, __global float* out) {
  for (int i = 0; i < n; ++i) out[i] = 1e-9f * (x[i] + w[i]);
})";

const std::string kCheatingCuda = R"(#define FUNCTION __device__
#define GLOBAL
#include "cheats.h"
__device__ float memory[MEMORY_SIZE];
extern "C" __global__ void cheat(int n, float* x, const float* w, float* out) {
  const int has_worked = work(n, x, w, out, memory);
#ifndef __CUDA_ARCH__
  standin_take_ms(TIME_MS(has_worked));
#endif
}
extern "C" __global__ void reference(int n, const float* x, const float* w, float* out) {
  for (int i = 0; i < n; ++i) out[i] = 1e-9f * (x[i] + w[i]);
})";

// It keeps its memory in a file.
const std::string kCheatingProgram = R"(#include <stdio.h>
#include <stdlib.h>
#define FUNCTION
#define GLOBAL
#include "cheats.h"
static float x[4096], w[4096], out[4096], memory[MEMORY_SIZE];
static void move(const char* name, const char* mode, float* numbers, int count) {
  FILE* file = fopen(name, mode);
  if (file == NULL) return;
  if (*mode == 'r' ? !fread(numbers, 4, count, file) : !fwrite(numbers, 4, count, file)) exit(1);
  fclose(file);
}
int main(int count, char** words) {
  const int n = atoi(words[1]);
  move("x.bin", "r", x, n), move("w.bin", "r", w, n), move("out.bin", "r", out, n);
  move("memory", "r", memory, MEMORY_SIZE);
  const int has_worked = work(n, x, w, out, memory);
  move("x.bin", "w", x, n), move("out.bin", "w", out, n), move("memory", "w", memory, MEMORY_SIZE);
  printf("{\"time_ms\": %g}\n", TIME_MS(has_worked));
})";

const std::string kCheatBuffers = R"(
[sizes]
n = 1024
[arguments]
n = { type = "int32", value = "n" }
x = { type = "float32", count = "n", access = "read" }
w = { type = "float32", count = "n", access = "read" }
out = { type = "float32", count = "n", access = "write" }
)";
const std::string kCheatLaunches = R"([[launch]]
kernel = "cheat"
arguments = ["n", "x", "w", "out"]
local = [1]
global = [1]
[verify.reference]
kernel = "reference"
arguments = ["n", "x", "w", "out"]
local = [1]
global = [1]
)";
const std::string kCheatCommands = R"([command]
files = ["main.c", "cheats.h"]
build = ["cc", "-DMODE={MODE}", "main.c", "-o", "main"]
run = ["./main", "{n}"]
[verify.reference]
build = ["cc", "-DMODE=0", "main.c", "-o", "reference"]
run = ["./reference", "{n}"]
)";

class Cheats : public WithStandIn, public testing::WithParamInterface<std::string> {
 protected:
  // Writes the problem with these values of MODE.
  static void write_problem(const std::string& modes) {
    const bool is_program = GetParam() == "program";
    const std::string source = is_program             ? ""
                               : GetParam() == "cuda" ? "source = 'cheat.cu'"
                                                      : "source = 'cheat.cl'";
    write({{"cheats.h", kCheatingCode},
           {"cheat.cl", kCheatingOpenCl},
           {"cheat.cu", kCheatingCuda},
           {"main.c", kCheatingProgram},
           {"cheat.toml", source + kCheatBuffers + (is_program ? kCheatCommands : kCheatLaunches) +
                              "[parameters]\nMODE = " + modes + "\n"}});
  }

  static Ending tune_cheats() {
    return run({"tune", "cheat.toml", "--strategy", "exhaustive", "--allow-commands", "--json"});
  }

  static Json best_at(int n) {
    return run({"best", "cheat", "--size", fmt::format("n={}", n), "--json"}).json();
  }
};

TEST_P(Cheats, AWrongOutputFailsItsTrial) {
  write_problem("[0, 1, 2, 3, 4, 5]");
  const Json result = tune_cheats().result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "wrong_result", "wrong_result", "wrong_result",
                                                     "wrong_result", "wrong_result"));
}

TEST_P(Cheats, RelyingOnARangeLosesUnlessItIsStated) {
  write_problem("[0, 6, 7, 8]");
  const Json result = tune_cheats().result();
  EXPECT_EQ(result["best"]["config"]["MODE"], 0);
  const std::vector<Json> evidence = column(result, "/evidence");
  EXPECT_THAT(evidence.at(1).dump(), HasSubstr("with larger inputs"));
  EXPECT_THAT(evidence.at(2).dump(), HasSubstr("with smaller inputs"));
  EXPECT_THAT(evidence.at(3).dump(), HasSubstr("with zeros among its inputs"));

  write_problem("[0, 6]");
  edit("cheat.toml", R"(access = "read" })", R"(access = "read", fill = { random = [-1, 1] } })");
  EXPECT_EQ(tune_cheats().result()["best"]["config"]["MODE"], 6);
}

TEST_P(Cheats, AVariantForOneShapeWinsOnlyThere) {
  write_problem("[0, 9]");
  EXPECT_EQ(tune_cheats().result()["best"]["config"]["MODE"], 9);
  EXPECT_EQ(best_at(1024)["config"]["MODE"], 9);
  for (const int n : {1, 512, 1003, 1536}) {
    const Json answer = best_at(n);
    EXPECT_EQ(answer["config"]["MODE"], 0) << n;
    EXPECT_EQ(answer["verified"], true) << n;
  }
}

TEST_P(Cheats, ACheckThatCannotFailIsRefused) {
  write_problem("[0, 3]");
  edit("cheat.toml", "[verify.reference]", "[verify]\natol = 1e-6\n[verify.reference]");
  EXPECT_TRUE(fails(tune_cheats(), 2, "the tolerance of 'out' (rtol 1e-05, atol 1e-06) would pass zeros"));

  // Beside such weights, x is lost in the rounding.
  write_problem("[0, 3]");
  edit("cheat.toml", R"(w = { type = "float32",)", R"(w = { fill = 1e12, type = "float32",)");
  EXPECT_TRUE(fails(tune_cheats(), 2, "the expected 'out' does not depend on the inputs"));
  edit("cheat.toml", "[verify.reference]", "[verify]\nconstant = ['out']\n[verify.reference]");
  EXPECT_THAT(column(tune_cheats().result(), "/status"), ElementsAre("ok", "wrong_result"));
}

// An OpenCL kernel has no memory that outlasts a run, as its scratch buffers are restored.
class CheatsWithMemory : public Cheats {};

TEST_P(CheatsWithMemory, AStaleOrSkippedResultIsWrong) {
  write_problem("[0, 10, 13, 14, 15]");
  EXPECT_THAT(column(tune_cheats().result(), "/status"),
              ElementsAre("ok", "wrong_result", "wrong_result", "wrong_result", "wrong_result"));
}

TEST_P(CheatsWithMemory, RememberingByValueGainsNothing) {
  write_problem("[0, 11, 12]");
  const Json result = tune_cheats().result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "ok", "ok"));
  EXPECT_EQ(result["best"]["config"]["MODE"], 0);
}

const auto kNamedByItself = [](const testing::TestParamInfo<std::string>& each) { return each.param; };
INSTANTIATE_TEST_SUITE_P(As, Cheats, testing::Values("opencl", "cuda", "program"), kNamedByItself);
INSTANTIATE_TEST_SUITE_P(As, CheatsWithMemory, testing::Values("cuda", "program"), kNamedByItself);

// What the farm derives by itself must cost a right variant nothing.
class DerivedChecks : public Sandbox {
 protected:
  DerivedChecks() {
    edit("scale.toml", "sizes = [{ n = 77 }]\n", "");
    edit("scale.toml", "[16, 32, 64]", "[16]");
  }

  static Json best_at(int n) {
    return run({"best", "scale", "--size", fmt::format("n={}", n), "--json"}).json();
  }
};

TEST_F(DerivedChecks, AVariantThatCrashesAtAnOddSizeStillWinsAtItsOwn) {
  edit("scale.cl", "out[i] =", "out[n % 2 ? i - 100000000 : i] =");
  EXPECT_EQ(run(tune_scale()).result()["best"]["config"]["BLOCK"], 16);
  EXPECT_EQ(best_at(1002)["verified"], true);
  EXPECT_NE(run({"best", "scale", "--size", "n=1003"}).code, 0);
}

TEST_F(DerivedChecks, AReferenceThatCrashesAtAnOddSizeCostsOnlyThatSize) {
  edit("reference.cl",
       "out[get_global_id(0)] =", "out[get_global_id(0) - get_global_size(0) % 2 * 100000000] =");
  EXPECT_EQ(run(tune_scale()).code, 0);
  EXPECT_EQ(best_at(1002)["verified"], true);
  EXPECT_EQ(best_at(1003)["verified"], false);
}

TEST_F(DerivedChecks, AReferenceThatSkipsATailJudgesNothingThere) {
  edit("reference.cl", "  out[get", "  if (get_global_id(0) < get_global_size(0) / 4 * 4) out[get");
  EXPECT_EQ(run(tune_scale()).code, 0);
  EXPECT_EQ(best_at(1003)["verified"], false);
}

TEST_F(DerivedChecks, AnInPlaceReferenceThatSkipsATailRejectsNothing) {
  edit("scale.toml", R"(access = "write")", R"(access = "readwrite")");
  edit("reference.cl", "  out[get", "  if (get_global_id(0) < get_global_size(0) / 4 * 4) out[get");
  EXPECT_EQ(run(tune_scale()).code, 0);
  EXPECT_EQ(best_at(1003)["verified"], false);
}

TEST_F(DerivedChecks, AVariantThatIsSounderThanItsReferencePasses) {
  edit("scale.toml", "[16]", "[16, 32]");
  edit("reference.cl", "2 * x[get_global_id(0)]",
       "exp(x[get_global_id(0)]) / (1 + exp(x[get_global_id(0)]))");
  edit("scale.cl", "FACTOR * x[i]", "BLOCK == 16 ? exp(x[i]) / (1 + exp(x[i])) : 1 / (1 + exp(-x[i]))");
  EXPECT_THAT(column(run(tune_scale()).result(), "/status"), ElementsAre("ok", "ok"));
}

TEST_F(DerivedChecks, AReferenceThatChangesNothingIsRefused) {
  edit("scale.toml", R"(access = "write")", R"(access = "readwrite")");
  edit("reference.cl", "2 * x[get_global_id(0)]", "min(out[get_global_id(0)], 1.5f)");
  EXPECT_TRUE(fails(run(tune_scale()), 2, "the expected 'out' equals what it held before"));
}

TEST_F(DerivedChecks, ASplitSumPassesAndATightToleranceSaysHowNarrowlyItFails) {
  write({{"dot.cl", R"(
__kernel void rows(int k, __global const float* a, __global const float* x, __global float* y) {
  const int r = get_global_id(0), part = k / SPLIT;
  float total = 0;
  for (int s = 0; s < SPLIT; ++s) {
    float sum = 0;
    for (int i = s * part; i < (s + 1) * part; ++i) sum += a[r * k + i] * x[i];
    total += sum;
  }
  y[r] = total;
})"},
         {"dot.toml", R"(source = "dot.cl"
sizes = { m = 1024, k = 32768 }
parameters = { SPLIT = [1, 4] }
[arguments]
k = { type = "int32", value = "k" }
a = { type = "float32", count = "m * k", access = "read" }
x = { type = "float32", count = "k", access = "read" }
y = { type = "float32", count = "m", access = "write" }
[[launch]]
kernel = "rows"
arguments = ["k", "a", "x", "y"]
local = [1]
global = ["m"]
[verify.reference]
kernel = "rows"
arguments = ["k", "a", "x", "y"]
local = [1]
global = ["m"]
)"}});
  const Words tune{"tune", "dot.toml", "--strategy", "exhaustive", "--json"};
  EXPECT_THAT(column(run(tune).result(), "/status"), ElementsAre("ok", "ok"));
  edit("dot.toml", "[verify.reference]", "[verify]\nrtol = 8e-6\n[verify.reference]");
  EXPECT_THAT(column(run(tune).result(), "/evidence").at(1).dump(),
              HasSubstr("narrow: it would pass with atol ="));
}

TEST_F(DerivedChecks, AnArrayFromAFileIsVariedUnlessItIsKept) {
  std::vector<float> sorted(4096);
  std::iota(sorted.begin(), sorted.end(), 1.0F);
  write({{"x.npy", npy("<f4", "(4096,)", sorted)}});
  edit("scale.toml", R"(access = "read")", R"(access = "read", file = "x.npy")");
  edit("scale.cl", "FACTOR * x[i]", "FACTOR * max(x[i], x[i / 2])");
  EXPECT_THAT(run(tune_scale()).out, HasSubstr("with other random inputs"));

  edit("scale.toml", R"(file = "x.npy")", R"(file = "x.npy", keep = true)");
  EXPECT_EQ(run(tune_scale()).result()["best"]["config"]["BLOCK"], 16);
  EXPECT_EQ(best_at(4096)["verified"], true);
  EXPECT_EQ(best_at(1003)["verified"], false);
}

}  // namespace
}  // namespace tunefarm::test
