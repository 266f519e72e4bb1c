// How `init` tries its guesses on a device.
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

using InitsTrial = Sandbox;

// The indices pass through an array, which hides them from the reader.
const std::string kHiddenIndices = R"(
__kernel void k(int n, __global const float* x, __global const float* scales, __global float* y) {
  const int i = get_global_id(0);
  if (i >= n) return;
  const int places[] = {3 * i + 2, 2 * i + 1};
  y[places[1]] = x[places[0]] * scales[i];
})";

TEST_F(InitsTrial, RaisesTheCountsThatTheKernelOverruns) {
  write({{"k.cl", kHiddenIndices}});
  const Ending started = run({"init", "k.cl", "--json"});
  EXPECT_EQ(started.json().at("corrected_counts"), Json({"x", "y"}));
  EXPECT_EQ(started.json().at("trouble"), Json());
  EXPECT_THAT(started.err, HasSubstr("remain unsure: x, y."));
  EXPECT_THAT(read_file("k.toml", 1 << 20),
              AllOf(HasSubstr(R"(x = { type = "float32", count = "n * 3")"),
                    HasSubstr("scales = { type = \"float32\", count = \"n\", access = \"read\" }\n"),
                    HasSubstr(R"(y = { type = "float32", count = "n * 2")")));
  EXPECT_EQ(run({"tune", "k.toml", "--budget", "1", "--size", "n=4096", "--json"}).result().at("verified"),
            true);
}

TEST_F(InitsTrial, PassesAVectorByValue) {
  write({{"k.cl", R"(
__kernel void k(int n, float3 colour, __global const float* x, __global float* y) {
  const int i = get_global_id(0);
  if (i < n) y[i] = x[i] * colour.z;
}
__kernel void reference(int n, float3 colour, __global const float* x, __global float* y) {
  const int i = get_global_id(0);
  if (i < n) y[i] = x[i] * colour.x;
})"}});
  EXPECT_EQ(run({"init", "k.cl", "--json"}).json().at("trouble"), Json());
  EXPECT_THAT(read_file("k.toml", 1 << 20),
              AllOf(HasSubstr("lanes = 4"), HasSubstr(R"(kernel = "reference")")));
  EXPECT_EQ(run({"tune", "k.toml", "--budget", "1", "--size", "n=4096", "--json"}).result().at("verified"),
            true);
  EXPECT_THAT(run({"export", "k", "-o", "k.h"}).err, HasSubstr("cannot pass the vector 'colour'"));
}

TEST_F(InitsTrial, WritesValidTomlWhereAStrideIsAFraction) {
  write({{"k.cl", R"(__kernel void k(__global float* y, int stride_i, int stride_j) {
  y[2 * get_global_id(0) * stride_i + get_global_id(1) * stride_j] = 1;
})"}});
  ASSERT_EQ(run({"init", "k.cl", "--no-try"}).code, 0);
  EXPECT_EQ(run({"space", "k.toml"}).code, 0);
}

TEST_F(InitsTrial, SaysWhenItTriedNothing) {
  write({{"k.cl", kHiddenIndices}, {"c.cu", "__global__ void k(float* y) { y[blockIdx.x] *= 2; }"}});
  const Ending unasked = run({"init", "k.cl", "--no-try", "--json"});
  EXPECT_EQ(unasked.json().at("tried_on"), Json());
  EXPECT_EQ(unasked.json().at("unsure_counts"), Json({"x", "y"}));

  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  const Ending without_device = run({"init", "c.cu"});
  unsetenv("CUDA_VISIBLE_DEVICES");
  EXPECT_EQ(without_device.code, 0);
  EXPECT_THAT(without_device.err, HasSubstr("no guess was tried on a device"));
  EXPECT_TRUE(std::filesystem::exists("c.toml"));
}

TEST_F(InitsTrial, WritesTheFileAndShowsWhyItStillFails) {
  write({{"k.cl", "__kernel void k(__global float* y) { y[get_global_id(0)] = missing_function(1); }"}});
  const Ending started = run({"init", "k.cl"});
  EXPECT_EQ(started.code, 0);
  EXPECT_THAT(started.err,
              AllOf(HasSubstr("the default configuration fails"), HasSubstr("missing_function")));
  EXPECT_TRUE(std::filesystem::exists("k.toml"));
}

}  // namespace
}  // namespace tunefarm::test
