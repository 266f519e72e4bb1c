// Arguments whose types the source hides, and the checks that `init` writes.
#include "tests/support/standin.h"

namespace tunefarm::test {
namespace {

using HiddenTypes = Sandbox;
using HiddenCudaTypes = WithStandIn;
using InitsCheck = Sandbox;
using PersistingLines = WithStandIn;

const std::string kScaleOfReals = R"(
#if BLOCK == WRONG_AT
typedef int element;
#else
typedef float element;
#endif
typedef element real;
__kernel void scale(int n, __global const real* x, __global float* out) {
  const int i = get_global_id(0);
  if (i < n) out[i] = 2 * x[i];
})";

TEST_F(HiddenTypes, ATypedefIsCheckedAsAMacroIs) {
  write({{"scale.cl", "#define WRONG_AT 16\n" + kScaleOfReals}});
  const std::string cause = "is 'real* x' (int, by a typedef), but 'x' is a buffer of float32";
  for (const char* device : {"opencl", "sim:gtx280"}) {
    const Ending tuned = run({"tune", "scale.toml", "--device", device});
    EXPECT_EQ(tuned.code, 2) << device;
    EXPECT_THAT(tuned.err, AllOf(HasSubstr("scale.toml:15"), HasSubstr(cause)));
  }
  const Ending checked = run({"check", "scale.toml"});
  EXPECT_NE(checked.code, 0);
  EXPECT_THAT(checked.out + checked.err, HasSubstr(cause));
}

TEST_F(HiddenTypes, EachVariantHasItsOwnTypedefs) {
  write({{"scale.cl", "#define WRONG_AT 32\n" + kScaleOfReals}});
  const Json result =
      run({"tune", "scale.toml", "--strategy", "exhaustive", "--workers", "1", "--json"}).result();
  EXPECT_THAT(column(result, "/status"), ElementsAre("ok", "launch_error", "ok"));
}

TEST_F(HiddenCudaTypes, TheCompilerSeesThroughAliases) {
  edit("twice.cu", "extern", "typedef double wide;\nusing real = wide;\nextern");
  edit("twice.cu", "const float* x", "const real* x");
  const Ending tuned = tune_twice();
  EXPECT_EQ(tuned.code, 2);
  EXPECT_THAT(tuned.err, HasSubstr("is 'double const*' of 8 bytes, but 'x' is a buffer of float32"));
}

TEST_F(PersistingLines, GetNoRoomInAColdCache) {
  ASSERT_EQ(tune_twice({"--cache", "cold"}).code, 0);
  EXPECT_THAT(lines_of("journal", "limit"), testing::Contains("limit 6 0"));
}

TEST_F(InitsCheck, NoticesSwappedFactorsAndAThresholdThatIsIgnored) {
  write({{"k.cl", R"(
__kernel void k(int n, float alpha, float beta, float top, __global const float* x, __global float* y) {
  const int i = get_global_id(0);
  if (i >= n) return;
  const float sum = WAY == 2 ? beta * x[i] + alpha * y[i] : alpha * x[i] + beta * y[i];
  y[i] = sum + (WAY == 4 ? x[i] : min(x[i], top));
})"}});
  const Ending started = run({"init", "k.cl"});
  EXPECT_THAT(started.err, Not(HasSubstr("contents")));
  edit("k.toml", "[32, 64, 128, 256]", "[32]");
  edit("k.toml", "[1, 2, 4, 8]", "[1, 2, 4]");
  EXPECT_THAT(column(run({"tune", "k.toml", "--strategy", "exhaustive", "--json"}).result(), "/status"),
              ElementsAre("ok", "wrong_result", "wrong_result"));
}

TEST_F(InitsCheck, AsksForTheContentsOfIntegerBuffers) {
  write({{"k.cl",
          "__kernel void k(int n, __global const int* starts, __global uint* counts, __local int* spare, "
          "__global float* y) {}"}});
  for (const char* output : {"-", "k.toml"})
    EXPECT_THAT(run({"init", "k.cl", "--output", output}).err,
                AllOf(HasSubstr("real contents"), HasSubstr(": starts, counts.")));
  EXPECT_THAT(read_file("k.toml", 1 << 20), AllOf(HasSubstr("need real contents: file = \"starts.npy\""),
                                                  Not(HasSubstr("spare.npy")), Not(HasSubstr("y.npy"))));
}

}  // namespace
}  // namespace tunefarm::test
